"""A real sshd on loopback, with keys and configuration of its own."""

import os
import pwd
import shutil
import socket
from pathlib import Path

from harness.paths import TOOLS

# Where there is no sshd, ./bootstrap check unpacks one, so that no service is installed.
ROOTS = Path("/"), TOOLS / "sshd"
HELPERS = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}  # From OpenSSH 9.8.

# Root's sshd wants a directory and an account that an unpacked one lacks, and root may be locked.
ROOT_ACCOUNTS = "tester:*:0:0::{home}:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n"
PROVIDE_FOR_ROOT = ('mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && '
                    'mount --bind "$0" /etc/passwd && exec "$@"')


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


class Sshd:
    """Each of `hosts` leads to it, for the `ssh` that it puts in `programs`. That directory is
    first on a session's PATH, and a session starts in test.tmp with HOST_NAME set."""

    def __init__(self, test, programs, hosts):
        self.test = test
        self.directory = test.tmp / "ssh"
        self.directory.mkdir()
        for name in "host", "user":
            test.run_program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f",
                             self.directory / name)
        with socket.socket() as reservation:  # sshd can share the port, and nobody else gets it.
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind(("127.0.0.1", 0))
            self.port = reservation.getsockname()[1]
            self._start_server(programs)
        self._write_client(programs / "ssh", hosts)

    def _start_server(self, programs):
        root = next((root for root in ROOTS if (root / "usr/sbin/sshd").exists()), None)
        self.test.assertTrue(root, "there is no sshd: ./bootstrap check unpacks one")
        session = self.directory / "session"
        write_script(session, f'cd "{self.test.tmp}" && PATH="{programs}:$PATH" '
                     'exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"')
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}", "PidFile": "none",
            "HostKey": self.directory / "host", "AuthorizedKeysFile": self.directory / "user.pub",
            "AuthenticationMethods": "publickey", "StrictModes": "no", "PermitUserRC": "no",
            "AcceptEnv": "HOST_NAME *SAN_OPTIONS", "ForceCommand": session,
        } | {setting: path for setting, name in HELPERS.items()
             if (path := root / "usr/lib/openssh" / name).exists()}
        argv = [root / "usr/sbin/sshd", "-De", "-f", "/dev/null",
                *(f"-o{setting}={value}" for setting, value in settings.items())]
        if os.geteuid() == 0:
            accounts = self.directory / "passwd"
            accounts.write_text(ROOT_ACCOUNTS.format(home=self.test.tmp))
            argv = ["unshare", "--mount", "sh", "-c", PROVIDE_FOR_ROOT, accounts, *argv]
        self.test.spawn(*argv).stderr.expect("Server listening on 127.0.0.1")

    def _write_client(self, path, hosts):
        known_hosts = self.directory / "known_hosts"
        known_hosts.write_text("* " + (self.directory / "host.pub").read_text())
        settings = {
            "HostName": "127.0.0.1", "Port": self.port,
            "User": pwd.getpwuid(os.geteuid()).pw_name if os.geteuid() else "tester",
            "IdentityFile": self.directory / "user", "IdentityAgent": "none",
            "UserKnownHostsFile": known_hosts, "GlobalKnownHostsFile": "/dev/null",
            "KexAlgorithms": "curve25519-sha256", "SendEnv": "*SAN_OPTIONS",
        }
        configuration = self.directory / "config"
        configuration.write_text(
            "".join(f"{setting} {value}\n" for setting, value in settings.items()) +
            "".join(f"Host {host}\nSetEnv HOST_NAME={host}\n" for host in hosts))
        write_script(path, f'exec "{shutil.which("ssh")}" -F "{configuration}" "$@"')
