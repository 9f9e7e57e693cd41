"""`python -m app.encoders` downloads and tries each encoder that comes from the hub."""

import sys

from app.encoders import EncoderError, loading, sources
from app.errors import InvalidInput

if __name__ == "__main__":
    try:
        for name in sources.from_hub():
            print(f"The encoder '{name}' is ready: {loading.load(name).fingerprint.hex()}")
    except (EncoderError, InvalidInput) as error:
        sys.exit(str(error))
