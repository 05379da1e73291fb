"""A daemon that is stopped and started on one port, under the eyes of a real Prometheus."""

import contextlib
import math
import time

from support.exporter import Daemon, wait_for
from support.tools import Prometheus, free_port, scrape_job


class Restarts:
    def __init__(self, folder, *arguments):
        self._folder, self._arguments, self._listen = folder, arguments, f"127.0.0.1:{free_port()}"

    def _start(self):
        self.daemon = self._running.enter_context(Daemon(*self._arguments, listen=self._listen))

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._running = stack
            self._start()
            jobs = [scrape_job(self.daemon)]
            self.prometheus = self._running.enter_context(Prometheus(self._folder, scrape_configs=jobs))
            self._running = stack.pop_all()
        return self

    def __exit__(self, *error):
        return self._running.__exit__(*error)

    def await_scrape(self):
        now = time.time()
        wait_for(lambda: self.prometheus.query(f"timestamp(up) > {now} and up == 1"), timeout=60, pause=0.1)

    def begin(self):
        """Starts the span that increases() looks at."""
        self._began = time.time()
        self.await_scrape()

    @contextlib.contextmanager
    def stopped(self, how):
        self.daemon.stop(how)
        yield
        self._start()
        self.await_scrape()

    def increases(self):
        """Each counter of a port or device that has an increase(), with its largest."""
        now = time.time()
        span = f"{math.floor((now - self._began) * 1000)}ms"
        names = [name for name in self.prometheus.api("label/__name__/values")
                 if name.startswith(("hca_port_", "hca_device_")) and name.endswith("_total")]
        query = " or ".join(f'label_replace(max(increase({name}[{span}])), "name", "{name}", "", "")' for name in names)
        found = {labels["name"]: value for labels, value in self.prometheus.query(query, time=now)}
        assert len(found) > 20
        return {name: value for name, value in found.items() if value > 0}
