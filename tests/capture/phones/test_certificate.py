import socket
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest

from capture import BadInputError, Capture
from capture.phones import Phones
from capture.phones.certificate import own_certificate


def test_a_certificate_is_kept_until_it_is_about_to_expire(tmp_path):
    first = own_certificate(tmp_path, "127.0.0.1").read_bytes()
    in_two_years, in_three = (datetime.now(UTC) + timedelta(days=365 * years) for years in (2, 3))
    assert own_certificate(tmp_path, "127.0.0.1", in_two_years).read_bytes() == first
    assert own_certificate(tmp_path, "127.0.0.1", in_three).read_bytes() != first


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_openssl_accepts_a_labs_own_certificate_for_the_printed_address(tmp_path, host):
    public, begin, rest = own_certificate(tmp_path / "made", host).read_text().partition("-----BEGIN PRIVATE")
    (tmp_path / "lab.crt").write_text(public)
    (tmp_path / "lab.key").write_text(begin + rest)
    phones = Phones(1, host, tmp_path / ".phones", certificate=tmp_path / "lab.crt", key=tmp_path / "lab.key")
    with Capture([], phones=phones) as capture:
        url, trusting = urlsplit(capture.phone_address), ssl.create_default_context(cadata=public)
        with trusting.wrap_socket(
            socket.create_connection((host, url.port)), server_hostname=url.hostname
        ) as tls:
            assert tls.getpeercert()["subjectAltName"][0][1] == host
    assert not (tmp_path / ".phones").exists()


def test_a_missing_file_or_anothers_key_is_refused(tmp_path):
    ours, theirs = (own_certificate(tmp_path / name, "localhost") for name in "ab")
    for key, cause in (theirs, "not a certificate and its key"), (tmp_path / "none", "No such file"):
        with pytest.raises(BadInputError, match=cause):
            Capture([], phones=Phones(1, "127.0.0.1", tmp_path, certificate=ours, key=key))
