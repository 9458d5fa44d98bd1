import pytest

from faceverify.errors import UnauthorizedError
from faceverify.service.api_keys import authenticate_key


def test_key_is_created_before_the_first_start_then_listed_and_revoked(deployment):
    [key] = deployment.run_command(
        "keys", "create", "front door", "--scopes", "verify, Identify"
    ).stdout.splitlines()
    service = deployment.open_service()
    principal = authenticate_key(service, key)
    assert (principal.scopes, principal.max_failures_per_minute) == ({"verify", "identify"}, 60)
    listing = deployment.run_command("keys", "list").stdout
    assert "front door  identify,verify  60" in listing
    assert key not in listing
    deployment.run_command("keys", "revoke", "front door")
    with pytest.raises(UnauthorizedError):
        authenticate_key(service, key)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("create", "door", "--scopes", "verify"), 1, "exists"),
        (("create", "Admin", "--scopes", "verify"), 1, "reserved"),
        (("create", "a\nb", "--scopes", "verify"), 1, "invalid"),
        (("create", "new", "--scopes", "verify,admin"), 2, "enroll, verify"),
        (("create", "new", "--scopes", ","), 2, "enroll, verify"),
        (
            ("create", "new", "--scopes", "verify", "--max-failures-per-minute", "-1"),
            2,
            "equal to 0",
        ),
        (("revoke", "other"), 1, "No key is named"),
        (("revoke", "admin"), 1, "restart"),
    ],
)
def test_invalid_arguments(sqlite_deployment, arguments, status, message):
    sqlite_deployment.run_command("keys", "create", "door", "--scopes", "verify")
    result = sqlite_deployment.run_command("keys", *arguments, expected_status=status)
    assert message in result.stderr
    assert not result.stdout
