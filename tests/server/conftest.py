from tests.served import fake, served

__all__ = ["fake", "served"]
