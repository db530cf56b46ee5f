"""The protocol's messages: their transport, their encoding, and what the client supports."""
