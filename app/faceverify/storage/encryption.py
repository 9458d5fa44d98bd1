"""Envelope encryption: a random data key protects the data, and the encryption key wraps it."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from faceverify.arrays import FloatArray
from faceverify.errors import DamagedRecordError

KEY_SIZE = 32
_NONCE_SIZE = 12
_SALT_SIZE = 16
_TEMPLATE_TYPE = "<f4"


class Cipher:
    """AES-256-GCM and keyed BLAKE2b, under separate keys derived from `key`."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._aes = AESGCM(HKDFExpand(SHA256(), KEY_SIZE, b"encryption").derive(key))
        self._digest_key = HKDFExpand(SHA256(), KEY_SIZE, b"digest").derive(key)

    def encrypt(self, plaintext: bytes, context: str) -> bytes:
        """Return a ciphertext that decrypts only with the same `context`."""
        nonce = os.urandom(_NONCE_SIZE)
        return nonce + self._aes.encrypt(nonce, plaintext, context.encode())

    def decrypt(self, ciphertext: bytes, context: str) -> bytes:
        view = memoryview(ciphertext)
        try:
            return self._aes.decrypt(view[:_NONCE_SIZE], view[_NONCE_SIZE:], context.encode())
        except InvalidTag, ValueError:
            raise DamagedRecordError(
                "A stored record is damaged or was altered. Restore a backup, or delete the "
                "client and enroll it again."
            ) from None

    def compute_digest(self, data: bytes, context: str) -> bytes:
        """Return a digest that cannot be computed, or matched to a guess, without the key."""
        digest = hashlib.blake2b(f"{context}\0".encode(), key=self._digest_key, digest_size=32)
        digest.update(data)
        return digest.digest()

    def hash_client_id(self, client_id: str) -> int:
        """Return the non-negative 63-bit key of the client's rows."""
        return int.from_bytes(self.compute_digest(client_id.encode(), "client")[:8]) >> 1

    def wrap_key(self, encryption_key: str) -> bytes:
        """Return this cipher's key, encrypted under `encryption_key`."""
        salt = os.urandom(_SALT_SIZE)
        return salt + _derive_cipher(encryption_key, salt).encrypt(self._key, "data_key")


def generate_cipher() -> Cipher:
    return Cipher(os.urandom(KEY_SIZE))


def unwrap_cipher(wrapped_key: bytes, encryption_key: str) -> Cipher | None:
    """Return the cipher of `wrapped_key`, or None if another encryption key wrapped it."""
    wrapping_cipher = _derive_cipher(encryption_key, wrapped_key[:_SALT_SIZE])
    try:
        return Cipher(wrapping_cipher.decrypt(wrapped_key[_SALT_SIZE:], "data_key"))
    except DamagedRecordError:
        return None


def _derive_cipher(encryption_key: str, salt: bytes) -> Cipher:
    # scrypt, since an operator may supply a passphrase.
    kdf = Scrypt(salt, KEY_SIZE, n=2**14, r=8, p=1)
    return Cipher(kdf.derive(encryption_key.encode(errors="surrogateescape")))


@dataclass(frozen=True)
class TemplateCodec:
    """Binds a template or crop to its client and row, and a template also to its model.

    So neither an edit of the database nor a change of model can make one client's template stand
    for another's. A client id holds no "/", which makes the contexts unambiguous.
    """

    cipher: Cipher
    template_context: str

    def encrypt_reference(self, client_id: str, image_id: str, template: FloatArray) -> bytes:
        return self._encrypt(template, self._get_reference_context(client_id, image_id))

    def decrypt_references(self, client_id: str, rows: Iterable[tuple[str, bytes]]) -> FloatArray:
        """Return the (n, d) templates of n ≥ 1 (image_id, ciphertext) `rows`."""
        plaintexts = [
            self.cipher.decrypt(ciphertext, self._get_reference_context(client_id, image_id))
            for image_id, ciphertext in rows
        ]
        return np.frombuffer(b"".join(plaintexts), _TEMPLATE_TYPE).reshape(len(plaintexts), -1)

    def encrypt_mean(self, client_hash: int, references: FloatArray) -> bytes:
        """Encrypt the unit vector along the mean of (n, d) `references`."""
        total = references.sum(axis=0)
        mean = total / max(float(np.linalg.norm(total)), 1e-30)
        return self._encrypt(mean, self._get_mean_context(client_hash))

    def decrypt_mean(self, client_hash: int, ciphertext: bytes) -> FloatArray:
        plaintext = self.cipher.decrypt(ciphertext, self._get_mean_context(client_hash))
        return np.frombuffer(plaintext, _TEMPLATE_TYPE)

    def encrypt_crop(self, client_id: str, image_id: str, crop: bytes) -> bytes:
        return self.cipher.encrypt(crop, f"crop/{client_id}/{image_id}")

    def decrypt_crop(self, client_id: str, image_id: str, ciphertext: bytes) -> bytes:
        return self.cipher.decrypt(ciphertext, f"crop/{client_id}/{image_id}")

    def compute_image_digest(self, client_id: str, image: bytes) -> bytes:
        return self.cipher.compute_digest(image, f"image/{client_id}")

    def _encrypt(self, template: FloatArray, context: str) -> bytes:
        return self.cipher.encrypt(template.astype(_TEMPLATE_TYPE).tobytes(), context)

    def _get_reference_context(self, client_id: str, image_id: str) -> str:
        return f"template/{self.template_context}/{client_id}/{image_id}"

    def _get_mean_context(self, client_hash: int) -> str:
        return f"mean/{self.template_context}/{client_hash}"
