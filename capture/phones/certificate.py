"""The certificate of the phones' page. A browser gives its camera only to a page that came over HTTPS."""

import ipaddress
import re
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from capture.errors import BadInputError
from capture.phones.private_files import write_private

# iOS refuses a server's certificate that is valid for more than 825 days.
_VALID_FOR = timedelta(days=800)
# A certificate is made again this long before it expires. It is dated this far back, for a slow clock.
_MARGIN = timedelta(days=7)


def own_certificate(folder: Path, host: str, now: datetime | None = None) -> Path:
    """A file with a self-signed certificate for `host` and its key. It is kept, so a phone warns once."""
    path, now = folder / f"certificate-{re.sub(r'[^0-9A-Za-z.-]', '_', host)}.pem", now or datetime.now(UTC)
    with suppress(FileNotFoundError, ValueError):
        if now + _MARGIN < x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc:
            return path
    write_private(path, _self_signed(host, now))
    return path


def check_certificate(certificate: Path, key: Path | None) -> None:
    try:
        # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = (
            "they are not a certificate and its key" if isinstance(error, ssl.SSLError) else error.strerror
        )
        raise BadInputError(
            f"Can't serve phones with {certificate} and {key or 'the key in it'}: {cause}. Give both as PEM "
            "files with no password, or give neither to have a certificate made."
        ) from error


def _self_signed(host: str, now: datetime) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "surround-rig")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _MARGIN)
        .not_valid_after(now + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName([_general_name(host)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
