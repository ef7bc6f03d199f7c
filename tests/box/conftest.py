from tests.service.conftest import box, broker

__all__ = ["box", "broker"]
