"""Email. Apprise reads the address, but does not tell which recipients took a mail, so `smtplib` sends it."""

import smtplib
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr, formatdate, make_msgid
from typing import Any

from dawnline.engine.alerts.delivery.alert_text import ACCEPTED, Answers, SendResult, recipient_key
from dawnline.messages import Message

_PERMANENT = 500
_LOGIN_NEEDED = 530
"""The address is wrong, and `dawnline secret set` can still fix it. So it is tried again, like a refused login."""


def send(settings: Any, title: str, body: str, seconds: float, earlier: Answers) -> SendResult:
    """`settings` is Apprise's `NotifyEmail`. An `OSError` says that the server could not be used."""
    written = [*(address for _, address in settings.targets), *sorted(settings.cc), *sorted(settings.bcc)]
    recipients = {recipient_key(each): each for each in written}
    if not recipients:
        return SendResult(Message("alerts.no_recipient"))
    codes = {key: earlier[key] for key in recipients if key in earlier}
    if waiting := [each for key, each in recipients.items() if key not in codes]:
        with _connected(settings, seconds) as server:
            given = _submit(server, settings.from_addr[1], waiting, _mail(settings, title, body).as_bytes())
        codes |= {recipient_key(each): code for each, code in given.items()}
    answers = {key: code for key, code in codes.items() if code == ACCEPTED or _LOGIN_NEEDED != code >= _PERMANENT}
    return SendResult(_error([codes[key] for key in recipients]), earlier | answers, len(answers) == len(recipients))


def _mail(settings: Any, title: str, body: str) -> EmailMessage:
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    mail["Subject"], mail["From"], mail["Date"] = title, formataddr(settings.from_addr), formatdate(localtime=True)
    mail["Message-ID"] = make_msgid(domain=settings.from_addr[1].rpartition("@")[2])
    named = {
        "To": settings.targets,
        "Cc": [(settings.names.get(each), each) for each in sorted(settings.cc - settings.bcc)],
        "Reply-To": [(settings.names.get(each), each) for each in sorted(settings.reply_to)],
    }
    for header, people in named.items():
        if people:
            mail[header] = ", ".join(map(formataddr, people))
    mail.set_content(body)
    return mail


@contextmanager
def _connected(settings: Any, seconds: float) -> Iterator[smtplib.SMTP]:
    context = ssl.create_default_context()
    if not settings.verify_certificate:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    server: smtplib.SMTP
    if settings.secure_mode == "ssl":
        server = smtplib.SMTP_SSL(settings.smtp_host, settings.port, timeout=seconds, context=context)
    else:
        server = smtplib.SMTP(settings.smtp_host, settings.port, timeout=seconds)
    with closing(server):
        if settings.secure_mode == "starttls":
            server.starttls(context=context)
        if settings.user and settings.password:
            server.login(settings.user, settings.password)
        yield server
        with suppress(OSError):  # The mail has been taken, so an answer to this is not awaited.
            server.putcmd("QUIT")


def _submit(server: smtplib.SMTP, sender: str, recipients: list[str], mail: bytes) -> Mapping[str, int]:
    """The code for each recipient."""
    try:
        refused, others = server.sendmail(sender, recipients, mail), ACCEPTED
    except smtplib.SMTPRecipientsRefused as error:  # All of them, or the server closed before it got the rest.
        refused, others = error.recipients, 421
    except (smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
        refused, others = {}, error.smtp_code
    return {each: refused[each][0] if each in refused else others for each in recipients}


def _error(codes: list[int]) -> str | None:
    if len(set(codes)) == 1:
        return None if codes[0] == ACCEPTED else Message("alerts.mail_refused", number=codes[0])
    refused = [
        Message("alerts.mail_recipient", position=position, number=code)
        for position, code in enumerate(codes, 1)
        if code != ACCEPTED
    ]
    return Message("alerts.mail_partly_refused", count=len(codes), recipients=refused)
