import base64
import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.api.support import VERIFY_PATH, assert_problem

FORM_TYPE = "application/x-www-form-urlencoded"
MULTIPART_TYPE = "multipart/form-data; boundary=b0undary"


def encode_image(image):
    return base64.b64encode(image).decode()


def create_body(content, content_type):
    return {"content": content, "headers": {"Content-Type": content_type}}


def create_json_body(image, name="image"):
    return json.dumps({name: encode_image(image)}).encode()


def create_multipart_body(image, parameters=b'name="image"; filename="a.png"'):
    head = b"--b0undary\r\nContent-Disposition: form-data; " + parameters
    return head + b"\r\n\r\n" + image + b"\r\n--b0undary--\r\n"


def split_chunks(body):
    return (body[index : index + 7] for index in range(0, len(body), 7))


TRANSPORTS = {
    "raw": lambda image: {"content": image},
    "raw with curl's default type": lambda image: create_body(image, FORM_TYPE),
    "raw with a wrong image type": lambda image: create_body(image, "image/jpeg"),
    "raw declared as JSON": lambda image: create_body(image, "application/json"),
    "raw in chunks": lambda image: {"content": split_chunks(image)},
    "raw with an HTTP/2 offer": lambda image: {
        "content": image,
        "headers": {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"},
    },
    "base64": lambda image: {"json": {"image": encode_image(image)}},
    "data URI": lambda image: {"json": {"image": f"data:image/png;base64,{encode_image(image)}"}},
    "MIME line breaks": lambda image: {
        "json": {"image": base64.encodebytes(image).decode().replace("\n", "\r\n")}
    },
    "unescaped line breaks": lambda image: {
        "content": b'{"image": "%s"}' % base64.encodebytes(image)
    },
    "URL-safe without padding": lambda image: {
        "json": {"image": base64.urlsafe_b64encode(image).decode().rstrip("=")}
    },
    "JSON with curl's default type": lambda image: create_body(create_json_body(image), FORM_TYPE),
    "JSON with a BOM": lambda image: {"content": b"\xef\xbb\xbf\n" + create_json_body(image)},
    "JSON with escapes": lambda image: {
        "content": create_json_body(image).replace(b"/", b"\\/").replace(b"+", b"\\u002B")
    },
    "multipart without a file name": lambda image: {"files": {"image": (None, image)}},
    "multipart base64": lambda image: {"files": {"image": (None, encode_image(image))}},
    "multipart/mixed, as OkHttp sends it": lambda image: create_body(
        create_multipart_body(image), "multipart/mixed; boundary=b0undary"
    ),
    "a list item, as axios names it": lambda image: {"files": {"image[]": image}},
    "gzip JSON": lambda image: {
        "content": gzip.compress(create_json_body(image)),
        "headers": {"Content-Encoding": "gzip"},
    },
    "gzip multipart in chunks": lambda image: {
        "content": split_chunks(gzip.compress(create_multipart_body(image))),
        "headers": {"Content-Encoding": "gzip", "Content-Type": MULTIPART_TYPE},
    },
    "multipart in chunks": lambda image: create_body(
        split_chunks(create_multipart_body(image)), MULTIPART_TYPE
    ),
    "multipart as .NET writes it": lambda image: create_body(
        create_multipart_body(image, b"name=image; filename=a.png; filename*=utf-8''a.png"),
        'multipart/form-data; boundary="b0undary"',
    ),
}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_transport_gives_the_same_similarity(server, people, transport):
    for image in people[0][1:5]:
        expected = server.verify_claim("alice", image).json()["similarity"]
        response = server.client.post(VERIFY_PATH, **TRANSPORTS[transport](image))
        assert response.json().get("similarity") == expected, response.text
        server.client.post("/v1/clients/alice/unlock")


def test_enroll_takes_a_json_list_in_order(server, people):
    images = people[0][:3]
    expected = server.enroll_client("alice", images).json()
    body = {"images": [encode_image(image) for image in images]}
    assert server.client.post("/v1/clients/alice/enroll", json=body).json() == expected


@pytest.mark.parametrize(
    ("options", "code", "expected_text"),
    [
        ({}, "invalid_image", "empty"),
        ({"files": {"image": b""}}, "invalid_image", "empty"),
        ({"files": {"file": b"x"}}, "invalid_request", "'file'"),
        ({"files": {"image": (None, "face.jpg")}}, "invalid_image", "@"),
        ({"files": [("image", b"x"), ("image", b"y")]}, "invalid_request", "at most 1"),
        ({"files": {"image": b"x"}, "data": {"target_far": "0"}}, "invalid_request", "query"),
        ({"data": {"image": "AAAA"}}, "invalid_request", "URL-encoded"),
        (create_body(b"\xff\xd8\xff\xe0", FORM_TYPE), "invalid_image", "curl -d"),
        ({"content": b"x", "headers": {"Content-Encoding": "gzip"}}, "invalid_request", "gzip"),
        ({"content": b"x", "headers": {"Content-Encoding": "br"}}, "invalid_request", "'br'"),
        ({"json": {}}, "invalid_request", "'image' is missing"),
        ({"json": []}, "invalid_request", "not an object"),
        ({"json": {"image": None}}, "invalid_request", "not a string"),
        ({"json": {"image": "https://example.com/a.jpg"}}, "invalid_image", "never a URL"),
        ({"json": {"image": "é"}}, "invalid_image", "base64"),
        ({"json": {"image": [[]] * 2000}}, "invalid_request", "too many values"),
        ({"content": b'{"image": "AAAA", "image": "AAAA"}'}, "invalid_request", "at most 1"),
        ({"content": b'{"image": "AAAA'}, "invalid_request", "not valid JSON"),
        ({"content": b'{"image": ' + b"[" * 10**6}, "invalid_request", "not valid JSON"),
        ({"content": b'{"\\ud800": 1}'}, "invalid_request", "not valid JSON"),
        (create_body(b"x", "multipart/form-data"), "invalid_request", "boundary"),
        (create_body(create_multipart_body(b"x")[:-9], MULTIPART_TYPE), "invalid_request", "clos"),
    ],
)
def test_malformed_body_names_its_cause(server, options, code, expected_text):
    assert_problem(server.client.post(VERIFY_PATH, **options), 422, code, expected_text)


def test_image_count_is_checked(server, people):
    response = server.enroll_client("bob", [people[1][0]] * 11)
    assert_problem(response, 422, "invalid_request", "at most 10")
    response = server.client.post("/v1/compare", files={"source_image": people[1][0]})
    assert_problem(response, 422, "invalid_request", "'target_image' is missing")


def test_error_does_not_repeat_the_image(server, people):
    text = encode_image(people[0][0])
    for body in (
        {"unknown_field": text},
        {text: text},
        {"image": f"{text}!"},
        {"image": {"data": text}},
    ):
        response = server.client.post(VERIFY_PATH, json=body)
        assert response.status_code == 422
        assert text[:60] not in response.text


# Most of a body's structure is in its first and last bytes.
EDITS = st.tuples(
    st.integers(-40, 160) | st.integers(0, 5000), st.integers(0, 3), st.binary(max_size=4)
)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    transport=st.sampled_from(["raw", "json", "multipart"]),
    edits=st.lists(EDITS, min_size=1, max_size=3),
    length=st.none() | st.integers(0, 5000),
)
def test_corrupted_upload_gives_a_result_or_a_422(server, people, transport, edits, length):
    image = people[0][0]
    body, content_type = {
        "raw": (image, "image/png"),
        "json": (create_json_body(image), "application/json"),
        "multipart": (create_multipart_body(image), MULTIPART_TYPE),
    }[transport]
    body = bytearray(body)
    for index, deleted_count, inserted in edits:
        index %= len(body)
        body[index : index + deleted_count] = inserted
    response = server.client.post("/v1/identify", **create_body(bytes(body[:length]), content_type))
    assert response.status_code in {200, 422}, response.text
    if response.is_success:
        assert -1 <= response.json()["candidates"][0]["similarity"] <= 1


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    parameter=st.sampled_from(
        [("/v1/clients", name) for name in ("search", "cursor", "limit")]
        + [("/v1/attempts", name) for name in ("client_id", "key_name", "since", "until", "cursor")]
    ),
    value=st.text() | st.integers().map(str) | st.sampled_from(["\0", "0001-01-01T00:00+14:00"]),
)
def test_any_query_value_gives_a_result_or_a_422(server, parameter, value):
    path, name = parameter
    assert server.client.get(path, params={name: value}).status_code in {200, 422}
