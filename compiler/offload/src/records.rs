//! Writes the runtime's `repr(C)` records and entry points as IR.

use ferry_abi::entry::{EntryPoint, Scalar};
use ferry_ir::{Contents, DataPointer, Global, GlobalId, Linkage, Module, Signature, Symbol, SymbolId, Type};

/// The bytes and addresses of a constant that is being filled in.
pub(crate) struct Record {
    bytes: Vec<u8>,
    pointers: Vec<DataPointer>,
}

impl Record {
    pub fn zeroed(size: usize) -> Record {
        Record::of(vec![0; size])
    }

    pub fn of(bytes: Vec<u8>) -> Record {
        Record { bytes, pointers: Vec::new() }
    }

    pub fn put<const N: usize>(&mut self, offset: usize, little_endian: [u8; N]) {
        self.bytes[offset..offset + N].copy_from_slice(&little_endian);
    }

    pub fn point(&mut self, offset: usize, target: SymbolId) {
        self.pointers.push(DataPointer { offset: offset as u64, target, addend: 0 });
    }

    /// Adds it to the module, as an internal constant whose name starts with `purpose`.
    pub fn define(self, module: &mut Module, purpose: &str) -> GlobalId {
        let global = self.into_global(format!(".{purpose}.{}", module.globals.len()));
        module.globals.push(global)
    }

    pub fn into_global(self, name: String) -> Global {
        Global {
            symbol: Symbol { name, linkage: Linkage::Internal, align: 8, ..Symbol::default() },
            size: self.bytes.len() as u64,
            constant: true,
            thread_local: false,
            contents: Contents::Data { bytes: self.bytes, pointers: self.pointers },
        }
    }
}

pub(crate) fn signature_of(entry: EntryPoint) -> Signature {
    let ty = |scalar: &Scalar| match scalar {
        Scalar::I32 => Type::I32,
        Scalar::I64 => Type::I64,
        Scalar::Pointer => Type::Ptr,
    };
    let (parameters, results): (Vec<_>, Vec<_>) =
        (entry.parameters.iter().map(ty).collect(), entry.result.iter().map(ty).collect());
    Signature::of_scalars(&parameters, &results)
}
