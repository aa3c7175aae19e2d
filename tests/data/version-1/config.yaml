version: 1
notification_email: me@example.org
smtp_host: 127.0.0.1
smtp_from: lab@example.org
gate: warn
