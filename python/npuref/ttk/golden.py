"""The plug-in that TTK loads by path. It reads `__spec__` from the syntax tree, so keep that a literal."""

from npuref.ttk import aclnn_golden, kernel_golden

__spec__ = {  # type: ignore[assignment]
    "attention_update": "AttentionUpdateTestSpec",
    "dynamic_mx_quant": "DynamicMxQuantTestSpec",
    "mhc_pre": "MhcPreTestSpec",
    "nsa_compress": "NsaCompressTestSpec",
    "aclnnAttentionUpdate": "AclnnAttentionUpdateTestSpec",
    "aclnnDynamicMxQuant": "AclnnDynamicMxQuantTestSpec",
    "aclnnDynamicMxQuantV2": "AclnnDynamicMxQuantTestSpec",
    "aclnnDynamicMxQuantV3": "AclnnDynamicMxQuantTestSpec",
    "aclnnMhcPre": "AclnnMhcPreTestSpec",
    "aclnnNsaCompress": "AclnnNsaCompressTestSpec",
}


class AclnnAttentionUpdateTestSpec:
    golden = staticmethod(aclnn_golden("AttentionUpdate"))


class AclnnDynamicMxQuantTestSpec:
    golden = staticmethod(aclnn_golden("DynamicMxQuant"))


class AclnnMhcPreTestSpec:
    golden = staticmethod(aclnn_golden("MhcPre"))


class AclnnNsaCompressTestSpec:
    golden = staticmethod(aclnn_golden("NsaCompress"))


class AttentionUpdateTestSpec:
    golden = staticmethod(kernel_golden("AttentionUpdate"))


class DynamicMxQuantTestSpec:
    golden = staticmethod(kernel_golden("DynamicMxQuant"))


class MhcPreTestSpec:
    golden = staticmethod(kernel_golden("MhcPre"))


class NsaCompressTestSpec:
    golden = staticmethod(kernel_golden("NsaCompress"))
