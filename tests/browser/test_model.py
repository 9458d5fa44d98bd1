from playwright.sync_api import expect

from tests.server import start_server
from tests.weights import find_test_weights


def open_details(console):
    for summary in console.page.locator("summary").all():
        summary.click()
    assert not {"undefined", "NaN", "null"} & set(console.page.inner_text("main").split())


def test_view_says_whether_the_target_holds(console, server, orl_faces):
    model = server.client.get("/v1/model").json()["model"]
    main = console.page.get_by_role("main")
    console.sign_in(server)
    console.open_view("Model")
    for text in ("Modeldefault", "FAR target0.1%", "Not known yet", "evaluate people/"):
        expect(main).to_contain_text(text)
    expect(main.get_by_text(model["terms_of_use"])).to_be_visible()
    expect(main.get_by_text(model["fingerprint"])).to_be_hidden()
    open_details(console)
    expect(main.get_by_text(model["fingerprint"])).to_be_visible()
    expect(console.rows).to_have_count(len(model["error_rates"]))
    for person, images in list(orl_faces.items())[:6]:
        server.enroll_client(person, images[:1]).raise_for_status()
    console.page.reload()
    expect(main).to_contain_text("Expected to hold")


def test_error_rates_and_an_upgrade_are_shown(console, server):
    upgrade = {"upgrade_available": True, "upgrade_command": "faceverify switch-model default"}
    state = server.client.get("/v1/model").json() | upgrade
    state["model"]["error_rates"] = [
        {"dataset": "ORL", "protocol": "enroll", "reference_count": 3, "far": 0.0004, "frr": 0},
        {"dataset": "LFW", "protocol": "pairs", "eer": 0.0525},
    ]
    console.page.route("**/v1/model", lambda route: route.fulfill(json=state))
    console.sign_in(server)
    console.open_view("Model")
    expected_cells = "ORL|Claims|3|0.04%|0%||LFW|Image pairs||||5.25%"
    expect(console.rows.locator("td")).to_have_text(expected_cells.split("|"))
    expect(console.page.locator(".notice").first).to_contain_text("faceverify switch-model default")


def test_sface(console, tmp_path):
    with start_server(tmp_path, "--model", "sface", model_dir=find_test_weights()) as server:
        console.sign_in(server)
        console.open_view("Model")
        expect(console.page.get_by_role("main")).to_contain_text("Modelsface")
        expect(console.page.locator(".command")).to_contain_text("--model sface")
        open_details(console)


def test_trained_model(console, server, orl_directory, tmp_path):
    model_path = tmp_path / "trained.npz"
    options = ["--features", "pixels", "--aligned", "--method", "eigenfaces"]
    server.run_command("train", orl_directory, *options, "--output", model_path)
    with start_server(tmp_path, "--model", model_path) as trained_server:
        console.sign_in(trained_server)
        console.open_view("Model")
        expect(console.page.get_by_role("main")).to_contain_text("Your ownOn pixels features")
        open_details(console)
