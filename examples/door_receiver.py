"""A door's webhook receiver. It opens once for each fresh, signed acceptance at its own key.

    FACEVERIFY_WEBHOOK_SECRET=whsec_… uv run examples/door_receiver.py north-door --port 9000

The service needs the same secret, and FACEVERIFY_WEBHOOK_URL=http://127.0.0.1:9000/events.
"""

import argparse
import os
from datetime import UTC, datetime, timedelta

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

ACCEPTANCE_TYPES = {"verify.verified", "identify.matched"}
# Keep the clocks of both machines synchronized.
MAX_EVENT_AGE = timedelta(seconds=5)


def open_door(client_id: str) -> None:
    """Replace this with the call to your relay."""
    print(f"Opening for {client_id!r}", flush=True)


def create_receiver(secret: str, key_name: str) -> FastAPI:
    application, webhook = FastAPI(openapi_url=None), Webhook(secret)
    handled_times: dict[str, datetime] = {}

    @application.post("/events", status_code=204)
    async def receive_event(request: Request) -> None:
        try:
            event = webhook.verify(await request.body(), dict(request.headers))
        except WebhookVerificationError:
            raise HTTPException(401, "The signature is invalid.") from None
        # Every other event gets a 204 too, or the service would send it again.
        if event["type"] not in ACCEPTANCE_TYPES or event["data"]["key_name"] != key_name:
            return
        # Each retry is signed anew, so only the payload has the time of the decision.
        decided_at, now = datetime.fromisoformat(event["timestamp"]), datetime.now(UTC)
        event_id = request.headers["webhook-id"]
        if abs(now - decided_at) > MAX_EVENT_AGE or event_id in handled_times:
            return
        for old_id in [id_ for id_, time in handled_times.items() if now - time > MAX_EVENT_AGE]:
            del handled_times[old_id]
        handled_times[event_id] = decided_at
        open_door(event["data"]["client_id"])

    return application


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Open a door on faceverify's events.")
    parser.add_argument("key_name", help="the name of the API key that this door's camera uses")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=9000)
    arguments = parser.parse_args()
    receiver = create_receiver(os.environ["FACEVERIFY_WEBHOOK_SECRET"], arguments.key_name)
    uvicorn.run(receiver, host=arguments.host, port=arguments.port)
