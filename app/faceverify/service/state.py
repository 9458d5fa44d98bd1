"""The state that every service function takes as its first argument."""

import threading
from dataclasses import dataclass, field
from functools import cached_property

from faceverify.features.pose_reader import PoseReader
from faceverify.model.model import Model
from faceverify.service.failure_limits import RefusalQuota
from faceverify.service.gallery import Gallery
from faceverify.settings import Settings
from faceverify.storage.store import Store


@dataclass
class Service:
    """A store, the model that its templates were made with, and one process's caches."""

    settings: Settings
    store: Store
    model: Model
    admin_key_digest: bytes = field(default=b"", repr=False)
    gallery: Gallery = field(init=False)
    refusal_quota: RefusalQuota = field(init=False, default_factory=RefusalQuota)
    outbox_signal: threading.Event = field(init=False, default_factory=threading.Event)
    """Set after this process commits a webhook event."""

    def __post_init__(self) -> None:
        self.gallery = Gallery(self.model)

    @cached_property
    def pose_reader(self) -> PoseReader:
        return PoseReader()
