"""Settings for the Temporal engine. They only say where a key is, so they are fit to be stored."""

from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(pattern=r"^\S+$")]


class TemporalSettings(Struct, frozen=True, omit_defaults=True):
    """`[temporal]`."""

    address: Annotated[Name, Meta(description="The server's host and port.")] = "localhost:7233"
    namespace: Annotated[Name, Meta(description="The namespace, which must exist.")] = "default"
    remote: Annotated[Name, Meta(description="The git remote through which commits travel.")] = "origin"
    queue: Annotated[str, Meta(description="Joins runs to workers. Default: from the remote's address.")] = ""
    patience: Annotated[
        float, Meta(gt=0, le=7 * 86400, description="Seconds that a run waits for a kind of worker that is absent.")
    ] = 60
    tls: Annotated[bool, Meta(description="Connect with TLS. An API key or a certificate implies it.")] = False
    tls_ca: Annotated[str, Meta(description="A PEM file with the server's authority. Default: the system's.")] = ""
    tls_cert: Annotated[str, Meta(description="A PEM file with this machine's certificate, for mutual TLS.")] = ""
    tls_key: Annotated[str, Meta(description="A PEM file with that certificate's private key.")] = ""
    tls_name: Annotated[str, Meta(description="The name in the server's certificate. Default: its host.")] = ""
    api_key_env: Annotated[Name, Meta(description="The variable that holds the API key.")] = "TEMPORAL_API_KEY"
    api_key_file: Annotated[str, Meta(description="A file that holds the API key, instead of that variable.")] = ""
