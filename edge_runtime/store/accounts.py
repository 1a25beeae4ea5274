"""Who may use the console: users, their passwords, and their tokens and sessions."""

import hashlib
import hmac
import os
import re
import secrets
import time
import unicodedata
import uuid
from dataclasses import dataclass
from typing import Literal, get_args

from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.store import audit
from edge_runtime.store.database import Database
from edge_runtime.store.seals import ACCOUNT_TABLES

Role = Literal["viewer", "guard", "admin"]  # each may do all that those before it may
ROLES: tuple[Role, ...] = get_args(Role)
MIN_PASSWORD, MAX_PASSWORD = 12, 256
SESSION_SEC = 12 * 3600
_SALT_BYTES = 16
_NAME = re.compile(r"[\w@-][\w.@-]{0,63}")


@dataclass(frozen=True)
class User:
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


@dataclass(frozen=True)
class Token:
    id: str
    user: str
    label: str
    created: float


class Accounts:
    def __init__(self, database: Database, author: str) -> None:
        self._database = database
        self._author = author

    def users(self) -> list[User]:
        return [User(*row) for row in self._database.execute("SELECT name, role FROM users")]

    @property
    def has_admin(self) -> bool:
        """One who can log in."""
        query = "SELECT 1 FROM users WHERE role = 'admin' AND password IS NOT NULL"
        return bool(self._database.execute(query))

    @property
    def claimed(self) -> bool:
        """Whether the site has ever had an administrator. A restored one has, with no password."""
        return any(user.role == "admin" for user in self.users())

    def add(self, name: str, role: Role, password: str) -> User:
        if not _NAME.fullmatch(name := user_key(name)):
            text = "A user name is 1 to 64 letters, digits, and any of . _ - @"
            raise NightgateError(text, field="name")
        hashed = _new_hash(password)
        with self._database.transaction():
            if name in (user.name for user in self.users()):
                raise NightgateError(f"There is a user {name} already.", field="name")
            self._database.execute("INSERT INTO users VALUES (?, ?, ?)", (name, role, hashed))
            self._audit("user_added", f"{name}, {role}")
        return User(name, role)

    def set_password(self, name: str, password: str) -> None:
        """It ends the user's sessions. Their API tokens go on."""
        hashed = _new_hash(password)
        with self._database.transaction():
            name = self._find(name).name
            self._database.execute("UPDATE users SET password = ? WHERE name = ?", (hashed, name))
            self._database.execute("DELETE FROM tokens WHERE user = ? AND label IS NULL", (name,))
            self._audit("password_set", name)

    def set_role(self, name: str, role: Role) -> User:
        """It holds at once, for the user's open sessions and tokens too."""
        with self._database.transaction():
            user = self._find(name)
            if role != user.role:
                self._keep_an_admin(besides=user)
                query = "UPDATE users SET role = ? WHERE name = ?"
                self._database.execute(query, (role, user.name))
                before, after = {"role": user.role}, {"role": role}
                audit.record(self._database, self._author, "role_set", user.name, before, after)
        return User(user.name, role)

    def remove(self, name: str) -> None:
        with self._database.transaction():
            user = self._find(name)
            self._keep_an_admin(besides=user)
            self._database.execute("DELETE FROM users WHERE name = ?", (user.name,))
            self._audit("user_removed", user.name)

    def record_failed_login(self, name: str, address: str) -> None:
        audit.record(self._database, name, "login_failed", f"from {address}")

    def verify(self, name: str, password: str) -> bool:
        """As slow for a name that nobody has."""
        self._database.seals.require(*ACCOUNT_TABLES)
        rows = self._database.execute(
            "SELECT password FROM users WHERE name = ?", (user_key(name),)
        )
        stored = (rows and rows[0][0]) or bytes(_SALT_BYTES)
        return hmac.compare_digest(stored, _hash(password, stored[:_SALT_BYTES]))

    def issue(self, name: str, label: str | None) -> tuple[str, str]:
        """A token's id, and its secret, which is not kept. With no label, a browser's session."""
        token_id, secret, now = uuid.uuid4().hex[:12], f"ng_{secrets.token_urlsafe()}", time.time()
        with self._database.transaction():
            name, expires = self._find(name).name, now + SESSION_SEC if label is None else None
            self._database.execute("DELETE FROM tokens WHERE expires < ?", (now,))
            row = token_id, _digest(secret), name, label, now, expires
            self._database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", row)
            self._audit(*("logged_in", name) if expires else ("token_issued", f"{name}: {label}"))
        return token_id, secret

    def tokens(self) -> list[Token]:
        query = "SELECT id, user, label, created FROM tokens WHERE label IS NOT NULL ORDER BY 4"
        return [Token(*row) for row in self._database.execute(query)]

    def revoke(self, token_id: str) -> None:
        with self._database.transaction():
            query = "SELECT user, label FROM tokens WHERE id = ?"
            for user, label in self._database.execute(query, (token_id,)):
                self._database.execute("DELETE FROM tokens WHERE id = ?", (token_id,))
                done = ("logged_out", user) if label is None else ("token_revoked", label)
                return self._audit(*done)
            raise NotFound("There is no such token.")

    def holder(self, secret: str) -> tuple[User, str, str | None] | None:
        """The user, the token's id and its label."""
        self._database.seals.require(*ACCOUNT_TABLES)
        for name, role, token_id, label in self._database.execute(
            "SELECT name, role, id, label FROM tokens JOIN users ON name = user "
            "WHERE hash = ? AND (expires IS NULL OR ? BETWEEN created AND expires)",
            (_digest(secret), time.time()),
        ):
            return User(name, role), token_id, label
        return None

    def _keep_an_admin(self, besides: User) -> None:
        if [each for each in self.users() if each.role == "admin"] == [besides]:
            raise NightgateError("The site needs its last administrator. Add another first.")

    def _find(self, name: str) -> User:
        for user in self.users():
            if user.name == user_key(name):
                return user
        raise NotFound(f"There is no user {name!r}.")

    def _audit(self, kind: str, subject: str) -> None:
        audit.record(self._database, self._author, kind, subject)


def user_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _new_hash(password: str) -> bytes:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        text = f"A password has {MIN_PASSWORD} to {MAX_PASSWORD} characters."
        raise NightgateError(text, field="password")
    return _hash(password, os.urandom(_SALT_BYTES))


def _hash(password: str, salt: bytes) -> bytes:
    text = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    return salt + hashlib.scrypt(text, salt=salt, n=2**15, r=8, p=3, maxmem=2**26)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
