"""What a linter cannot know: whether the compose file fits relloop and Label Studio."""

import ipaddress
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from django.core.validators import URLValidator

from backend.cli.settings import Settings

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_relloop_reads_every_variable_that_it_is_given():
    known = {field.validation_alias for field in Settings.model_fields.values()}
    assert set(SERVICES["relloop"]["environment"]) <= known


def test_label_studio_accepts_the_backends_address_for_a_webhook():
    url = SERVICES["relloop"]["environment"]["RELLOOP_BACKEND_URL"]
    assert URLValidator.regex.search(f"{url}/webhook")
    assert urlsplit(url).hostname in SERVICES["relloop"]["networks"]["default"]["aliases"]


@pytest.mark.parametrize(
    ("address", "banned"),
    [("172.18.0.3", False), ("192.168.16.3", False), ("127.0.0.1", True), ("169.254.0.1", True)],
)
def test_label_studio_may_call_containers_but_not_loopback_or_link_local(address, banned):
    subnets = SERVICES["label-studio"]["environment"]["USER_ADDITIONAL_BANNED_SUBNETS"].split(",")
    assert any(ipaddress.ip_address(address) in ipaddress.ip_network(each) for each in subnets) is banned


def test_ports_are_published_on_loopback_and_no_secret_has_a_default():
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        for name, value in service["environment"].items():
            if re.search("PASS|USER_TOKEN|API_KEY", name):
                assert re.fullmatch(r"\$\{\w+:\?.+\}", value), name
