"""The hub's certificate authority. Its key comes from the master key, so nothing is stored."""

import ipaddress
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edge_runtime.store.keys import MasterKey

# A door that starts in 1970 must still connect. The hub, not a date, decides who is a door.
_ALWAYS = datetime(1970, 1, 1), datetime(9999, 12, 31, 23, 59, 59)
_NAME = "Nightgate hub authority"


class Authority:
    def __init__(self, master: MasterKey) -> None:
        number = int.from_bytes(master.derived("authority")[:31], "big")  # under the curve's order
        self._key = ec.derive_private_key(number + 1, ec.SECP256R1())

    def certificate(self) -> str:
        usage = x509.KeyUsage(
            key_cert_sign=True,
            digital_signature=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            crl_sign=False,
            encipher_only=False,
            decipher_only=False,
        )
        return self._sign(_NAME, self._key, x509.BasicConstraints(ca=True, path_length=0), usage)

    def for_client(self, name: str) -> str:
        """A private key and its certificate, as PEM. The broker takes `name` as the user."""
        return self._issue(name, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))

    def for_broker(self, host: str) -> str:
        try:
            address: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            address = x509.DNSName(host)
        serves = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return self._issue("broker", serves, x509.SubjectAlternativeName([address]))

    def _issue(self, name: str, *extensions: x509.ExtensionType) -> str:
        key = ec.generate_private_key(ec.SECP256R1())
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        no_authority = x509.BasicConstraints(ca=False, path_length=None)
        return secret + self._sign(name, key, no_authority, *extensions)

    def _sign(
        self, name: str, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> str:
        issuer = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, _NAME)])
        subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), *_ALWAYS
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            builder = builder.add_extension(extension, critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()
