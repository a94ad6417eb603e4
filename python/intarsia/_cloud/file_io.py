"""PyIceberg's storage settings as `storage_options`."""

from collections.abc import Mapping
from typing import Any

from intarsia._cloud.options import OPTIONS, parse_url
from intarsia._remedies import Message
from intarsia.errors import UnsupportedError

# Of two properties with one option, the later wins.
_OPTION_OF_PROPERTY = {
    "s3": {
        "client.region": "aws_region",
        "client.access-key-id": "aws_access_key_id",
        "client.secret-access-key": "aws_secret_access_key",
        "client.session-token": "aws_session_token",
        "s3.region": "aws_region",
        "s3.access-key-id": "aws_access_key_id",
        "s3.secret-access-key": "aws_secret_access_key",
        "s3.session-token": "aws_session_token",
        "s3.endpoint": "aws_endpoint_url",
        "s3.anonymous": "aws_skip_signature",
        "s3.force-virtual-addressing": "aws_virtual_hosted_style_request",
        "s3.server-side-encryption": "aws_server_side_encryption",
        "s3.sse-kms-key-id": "aws_sse_kms_key_id",
        "s3.proxy-uri": "proxy_url",
    },
    "gs": {"gcs.oauth2.token": "google_bearer_token", "gcs.service.host": "google_base_url"},
    "az": {
        "adls.account-name": "azure_storage_account_name",
        "adls.account-key": "azure_storage_account_key",
        "adls.sas-token": "azure_storage_sas_key",
        "adls.token": "azure_storage_token",
        "adls.tenant-id": "azure_storage_tenant_id",
        "adls.client-id": "azure_storage_client_id",
        "adls.client-secret": "azure_storage_client_secret",
        "adls.anon": "azure_skip_signature",
    },
}
_SECONDS = {"s3.connect-timeout": "connect_timeout", "s3.request-timeout": "timeout"}
# Ignoring one of these would reach the store as somebody else, or at another address.
_WITHOUT_OPTION = {
    "s3": ["s3.signer", "s3.role-arn", "client.role-arn", "s3.profile-name", "client.profile-name"],
    "az": ["adls.connection-string", "adls.credential", "adls.account-host"],
}


def options_of(location: str, properties: Mapping[str, Any]) -> dict[str, Any]:
    kind = parse_url(location).kind
    for name in _WITHOUT_OPTION.get(kind, []):
        if properties.get(name):
            raise UnsupportedError(
                Message(
                    f"The table's storage setting {name} has no equal among the storage options. "
                    "Pass ",
                    OPTIONS,
                    ", with keys or a credential_provider, to use in place of its own.",
                )
            )
    names = _OPTION_OF_PROPERTY.get(kind, {})
    options = {option: properties[name] for name, option in names.items() if properties.get(name)}
    for name, option in _SECONDS.items():
        if kind == "s3" and properties.get(name):
            options[option] = f"{round(float(properties[name]) * 1000)}ms"
    # A REST catalog vends a token for each Azure account.
    account = parse_url(location).base.partition("@")[2]
    if kind == "az" and (token := properties.get(f"adls.sas-token.{account}")):
        options["azure_storage_sas_key"] = token
    # With virtual addressing, obstore wants the bucket in the endpoint.
    endpoint = options.get("aws_endpoint_url")
    if endpoint and str(options.get("aws_virtual_hosted_style_request")).lower() == "true":
        bucket = parse_url(location).base.partition("://")[2]
        options["aws_endpoint_url"] = endpoint.replace("://", f"://{bucket}.", 1)
    return options
