//! The frameworks whose builds can be told from their files.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    Torch,
    TensorFlow,
    Jax,
    OnnxRuntime,
    CTranslate2,
    CuPy,
}

impl Library {
    pub const ALL: [Self; 6] = [
        Self::Torch,
        Self::TensorFlow,
        Self::Jax,
        Self::OnnxRuntime,
        Self::CTranslate2,
        Self::CuPy,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|library| library.name() == name)
    }

    /// The framework's name in the catalog and on conda-forge.
    pub fn name(self) -> &'static str {
        match self {
            Self::Torch => "pytorch",
            Self::TensorFlow => "tensorflow",
            Self::Jax => "jax",
            Self::OnnxRuntime => "onnxruntime",
            Self::CTranslate2 => "ctranslate2",
            Self::CuPy => "cupy",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Torch => "PyTorch",
            Self::TensorFlow => "TensorFlow",
            Self::Jax => "JAX",
            Self::OnnxRuntime => "ONNX Runtime",
            Self::CTranslate2 => "CTranslate2",
            Self::CuPy => "CuPy",
        }
    }

    /// The wheels that hold it, GPU builds first.
    pub fn wheels(self) -> &'static [&'static str] {
        match self {
            Self::Torch => &["torch"],
            Self::TensorFlow => &["tensorflow", "tensorflow-cpu"],
            Self::Jax => &["jaxlib", "jax"],
            Self::OnnxRuntime => &["onnxruntime-gpu", "onnxruntime"],
            Self::CTranslate2 => &["ctranslate2"],
            Self::CuPy => &["cupy-cuda13x", "cupy-cuda12x", "cupy-cuda11x", "cupy"],
        }
    }
}
