"""Email, through an SMTP server or the machine's own mailer."""

import base64
import contextlib
import os
import re
import shutil
import smtplib
import socket
import ssl
import subprocess
from email import policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from samestep.monitor.notifiers.base import Message, SendError, Settings

_ADDRESS = re.compile(r"\w[\w.+'=%-]*@[\w.-]+", re.ASCII)
_NAMED = re.compile(r"[^<>\r\n]*<([^<>]*)>")
_THIS_MACHINE = re.compile(r"localhost|127(?:\.\d+){3}|::1")


def send(message: Message, settings: Settings, timeout: float) -> None:
    recipients = addresses(settings["NOTIFICATION_EMAIL"], "NOTIFICATION_EMAIL")
    user = settings.get("SMTP_USER", "")
    sender = settings.get("SMTP_FROM") or (user if _ADDRESS.fullmatch(user) else recipients[0])
    mail = _compose(message, addresses(sender, "SMTP_FROM")[0], recipients)
    if "SMTP_HOST" in settings:
        _by_smtp(mail, settings, timeout)
    else:
        _by_local_mailer(mail, message, recipients, timeout)


def addresses(text: str, variable: str) -> list[str]:
    parts = [part.strip() for part in re.split("[,;]", text) if part.strip()]
    found = [named[1] if (named := _NAMED.fullmatch(part)) else part for part in parts]
    if not found or not all(map(_ADDRESS.fullmatch, found)):
        raise SendError(f"{variable} must be mail addresses, separated by commas")
    return found


def _compose(message: Message, sender: str, recipients: list[str]) -> EmailMessage:
    mail = EmailMessage(policy.default.clone(cte_type="7bit"))
    mail["From"] = f"samestep <{sender}>"
    mail["To"] = ", ".join(recipients)
    mail["Subject"] = _subject(message)
    mail["Date"] = formatdate(localtime=True)
    mail["Message-ID"] = make_msgid(domain=sender.partition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(message.body)
    return mail


def _subject(message: Message) -> str:
    # `=?` opens an encoded word, which would be decoded and could hold a line break.
    return message.title.replace("=?", "=\u200b?") or "samestep"


def connection(settings: Settings) -> tuple[int, str]:
    """The port, and how the connection is protected: `tls`, `starttls` or `none`."""
    security = settings.get("SMTP_SECURITY", "").lower()
    if security not in ("", "tls", "starttls", "none"):
        raise SendError("SMTP_SECURITY must be starttls, tls or none")
    port = settings.get("SMTP_PORT", {"tls": "465", "none": "25"}.get(security, "587"))
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise SendError("SMTP_PORT must be a port number, such as 587")
    if security:
        return int(port), security
    # Mail that stays on this machine needs no TLS, and a local relay rarely has a certificate.
    local = _THIS_MACHINE.fullmatch(settings["SMTP_HOST"]) and "SMTP_USER" not in settings
    return int(port), "tls" if port == "465" else "none" if local else "starttls"


def _by_smtp(mail: EmailMessage, settings: Settings, timeout: float) -> None:
    try:
        with contextlib.closing(_connect(settings, timeout)) as server:
            if "SMTP_USER" in settings:
                _log_in(server, settings["SMTP_USER"], settings.get("SMTP_PASSWORD", ""))
            refused = server.send_message(mail)
            with contextlib.suppress(OSError):  # the mail is accepted, however the goodbye goes
                server.quit()
    except smtplib.SMTPAuthenticationError:
        raise SendError("the login was refused; check SMTP_USER and SMTP_PASSWORD") from None
    except smtplib.SMTPRecipientsRefused as error:
        later = all(code < 500 for code, _ in error.recipients.values())
        raise SendError(f"the server refused {', '.join(error.recipients)}", later) from None
    except smtplib.SMTPResponseException as error:
        raise SendError(f"the server answered {error.smtp_code}", error.smtp_code < 500) from None
    except ssl.SSLCertVerificationError as error:
        raise SendError(f"the certificate is not trusted: {error.verify_message}") from None
    except smtplib.SMTPNotSupportedError as error:
        raise SendError(f"{error} Check SMTP_PORT and SMTP_SECURITY") from None
    except OSError as error:
        raise SendError(f"could not reach the server: {error}", transient=True) from None
    if refused:
        raise SendError(f"the server refused {', '.join(refused)}")


def _connect(settings: Settings, timeout: float) -> smtplib.SMTP:
    port, security = connection(settings)
    # Left to itself smtplib looks this machine's name up, which can outlast the timeout.
    host, me = settings["SMTP_HOST"], socket.gethostname()
    if security == "tls":
        return smtplib.SMTP_SSL(
            host, port, me, timeout=timeout, context=ssl.create_default_context()
        )
    server = smtplib.SMTP(host, port, me, timeout)
    if security == "starttls":
        try:
            server.starttls(context=ssl.create_default_context())
        except OSError:
            server.close()
            raise
    return server


def _log_in(server: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        server.login(user, password)
        return
    # smtplib encodes a login as ASCII, though AUTH PLAIN is defined on UTF-8.
    server.ehlo_or_helo_if_needed()
    login = base64.b64encode(f"\0{user}\0{password}".encode()).decode()
    code, answer = server.docmd("AUTH", f"PLAIN {login}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, answer)


def local_mailer() -> str | None:
    # cron's PATH lacks the folders in which sendmail lives.
    return (
        shutil.which("sendmail")
        or shutil.which("mail")
        or shutil.which("sendmail", path="/usr/sbin:/usr/lib")
    )


def _by_local_mailer(
    mail: EmailMessage, message: Message, recipients: list[str], timeout: float
) -> None:
    mailer = local_mailer()
    if mailer is None:
        raise SendError("this machine has neither `sendmail` nor `mail`; set SMTP_HOST")
    if mailer.endswith("sendmail"):
        words, data = [mailer, "-i", *recipients], mail.as_bytes()
    else:
        # Some `mail` programs run a line that starts with `~`, and stop at a lone dot.
        body = re.sub(r"(?m)^(?=~|\.$)", " ", message.body)
        words, data = [mailer, "-s", _subject(message), *recipients], body.encode()
    try:
        done = subprocess.run(
            words,
            input=data,
            capture_output=True,
            timeout=timeout,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
        )
    except subprocess.TimeoutExpired:
        raise SendError(f"{mailer} did not finish within {timeout:g} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[:200]
        raise SendError(
            f"{mailer} exited with {done.returncode}: {said}", done.returncode == os.EX_TEMPFAIL
        )
