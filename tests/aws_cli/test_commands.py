#!/usr/bin/env python3
"""Runs every form of suggested command through a shell and the real AWS CLI, against loopback.

    python3 tests/aws_cli/test_commands.py    # with version 2 of `aws` on the PATH

The commands are those in the pinned answers. A unit test checks that each operation is among them.
"""

import json
import os
import re
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

SOURCES = Path(__file__).resolve().parents[2] / "src"
SECRET = "hunter2"
DEFINITION = {
    "family": "llm",
    "revision": 1,
    "status": "INACTIVE",
    "memory": "12000",
    "containerDefinitions": [{"name": "llm", "environment": [{"name": "TOKEN", "value": SECRET}]}],
}
TEMPLATE_DATA = f"<launchTemplateData><imageId>ami-1</imageId><userData>{SECRET}</userData></launchTemplateData>"
JSON_REPLIES = {
    "DescribeTaskDefinition": {"taskDefinition": DEFINITION},
    "RegisterTaskDefinition": {"taskDefinition": DEFINITION | {"taskDefinitionArn": "llm:3"}},
    "FilterLogEvents": {"events": []},
}
XML_REPLIES = {
    "DescribeLaunchTemplateVersions": f"<launchTemplateVersionSet><item>{TEMPLATE_DATA}</item></launchTemplateVersionSet>",
    "CreateLaunchTemplateVersion": f"<launchTemplateVersion><versionNumber>2</versionNumber>{TEMPLATE_DATA}</launchTemplateVersion>",
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if target := self.headers["X-Amz-Target"]:
            action = target.rsplit(".", 1)[1]
            reply = json.dumps(JSON_REPLIES.get(action, {}))
        elif self.path.startswith("/v1/"):
            action, reply = self.path, "{}"
        else:
            action = parse_qs(body)["Action"][0]
            reply = f"<{action}Response>{XML_REPLIES.get(action, f'<{action}Result/>')}</{action}Response>"
        self.server.requests.append((action, body))

        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


def run(line):
    """The shell's outcome, and the requests that it made."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        environment = {
            "PATH": os.environ["PATH"],
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_PAGER": "",
        }
        outcome = subprocess.run(["bash", "-c", line], env=environment, capture_output=True, text=True, timeout=120, check=False)
        server.shutdown()
        return outcome, server.requests


def complaint(line):
    outcome, requests = run(line)
    if SECRET in outcome.stdout + outcome.stderr:
        return f"{line}\nprints a secret"
    # A session needs a plugin and a host, so its request is all that can be checked.
    has_run = outcome.returncode == 0 or "start-session" in line
    if not has_run or len(requests) < len(re.findall(r"\baws \S+ \S+ ", line)):
        return f"{line}\n{outcome.stderr.strip()}"
    return None


def pinned_commands():
    """One of each form: the same operations, options and keys, whatever their values."""
    forms = {}
    for path in sorted(SOURCES.rglob("*.snap")):
        if "ui" in path.relative_to(SOURCES).parts:
            continue  # Screens wrap their commands.
        for line in re.findall(r"^ +(?:Undo: )?(aws [a-z0-9-]+ .*)$", path.read_text(), re.MULTILINE):
            forms.setdefault(tuple(re.findall(r'aws \S+ \S+|--[a-z-]+|\w+(?=\\?":|=)|\[\]', line)), line)
    return list(forms.values())


class Commands(unittest.TestCase):
    def test_each_form_is_accepted_and_prints_no_secret(self):
        commands = pinned_commands()
        self.assertGreater(len(commands), 40)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            complaints = [text for text in pool.map(complaint, commands) if text]
        self.assertFalse(complaints, "\n\n".join(complaints))
        print(f"{len(commands)} forms of command were accepted")

    def test_a_copy_of_a_revision_has_its_environment(self):
        line = next(line for line in pinned_commands() if "register-task-definition" in line)
        _, requests = run(line)
        registered = json.loads(dict(requests)["RegisterTaskDefinition"])
        self.assertEqual(registered, {key: DEFINITION[key] for key in ("family", "containerDefinitions", "memory")})

    def test_a_wrong_key_is_noticed(self):
        policy = """'{"LaunchTemplate":{"Overrides":[{"Type":"g5.xlarge"}]}}'"""
        line = f"aws autoscaling update-auto-scaling-group --auto-scaling-group-name a --mixed-instances-policy {policy} --region us-east-1"
        self.assertIn("Unknown parameter", complaint(line))


if __name__ == "__main__":
    unittest.main()
