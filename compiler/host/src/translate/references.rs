//! What a function names outside itself. [`crate::rewrite`] gives each kind its instruction and relocation.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use ferry_ir::{GlobalId, Module, SymbolId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Translator;
use crate::Output;
use crate::code::Target;
use crate::snippets::Snippet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Call(Target),
    /// A variadic callee is told in `al` how many vector registers hold arguments, which Cranelift cannot do.
    VariadicCall {
        callee: SymbolId,
        vectors: u8,
    },
    /// Likewise, with the callee's address at this offset among the arguments on the stack.
    VariadicPointerCall {
        offset: u32,
        vectors: u8,
    },
    Snippet(Snippet),
    Address(SymbolId),
    /// A variable's address, from `__tls_get_addr`.
    ThreadLocal(GlobalId),
    /// A variable's distance from the thread pointer.
    ThreadOffset(GlobalId),
    ThreadPointer,
}

impl Reference {
    pub fn describe(&self, module: &Module) -> String {
        match self {
            Reference::Call(Target::Symbol(symbol)) | Reference::Address(symbol) => module.symbol(*symbol).name.clone(),
            Reference::Call(Target::Named(name)) => name.to_string(),
            Reference::VariadicCall { callee, vectors } => format!("{}, al = {vectors}", module.symbol(*callee).name),
            Reference::ThreadLocal(global) => format!("{}@tlsgd", module.globals[*global].symbol.name),
            Reference::ThreadOffset(global) => format!("{}@gottpoff", module.globals[*global].symbol.name),
            Reference::ThreadPointer | Reference::Snippet(_) | Reference::VariadicPointerCall { .. } => {
                format!("{self:?}")
            }
        }
    }
}

pub type Params = SmallVec<[clif::AbiParam; 8]>;
pub type ResultTypes = SmallVec<[clif::Type; 2]>;

/// Everything is imported once, since Cranelift works on each import whether it is used or not.
#[derive(Default)]
pub struct References {
    list: Vec<Reference>,
    addresses: FxHashMap<Reference, clif::GlobalValue>,
    callees: FxHashMap<(Reference, clif::SigRef), clif::FuncRef>,
    signatures: FxHashMap<(Params, ResultTypes), clif::SigRef>,
}

impl References {
    pub fn into_list(self) -> Vec<Reference> {
        self.list
    }

    fn name(&mut self, function: &mut clif::Function, reference: Reference) -> clif::ExternalName {
        let name = clif::UserExternalName::new(0, self.list.len() as u32);
        self.list.push(reference);
        clif::ExternalName::User(function.declare_imported_user_function(name))
    }
}

impl Translator<'_> {
    pub fn import_signature(&mut self, params: Params, results: ResultTypes) -> clif::SigRef {
        *self.references.signatures.entry((params, results)).or_insert_with_key(|(params, results)| {
            let returns = results.iter().map(|&ty| clif::AbiParam::new(ty)).collect();
            let signature = clif::Signature { params: params.to_vec(), returns, call_conv: CallConv::SystemV };
            self.cursor.func.import_signature(signature)
        })
    }

    pub fn import_function(&mut self, reference: Reference, signature: clif::SigRef) -> clif::FuncRef {
        let key = (reference, signature);
        if let Some(&known) = self.references.callees.get(&key) {
            return known;
        }
        let name = self.references.name(self.cursor.func, key.0.clone());
        let data = clif::ExtFuncData { name, signature, colocated: true, patchable: false };
        *self.references.callees.entry(key).or_insert(self.cursor.func.import_function(data))
    }

    fn import_address(&mut self, reference: Reference) -> clif::GlobalValue {
        if let Some(&known) = self.references.addresses.get(&reference) {
            return known;
        }
        let data = clif::GlobalValueData::Symbol {
            name: self.references.name(self.cursor.func, reference.clone()),
            offset: 0.into(),
            colocated: true,
            tls: matches!(reference, Reference::ThreadLocal(_)),
        };
        *self.references.addresses.entry(reference).or_insert(self.cursor.func.create_global_value(data))
    }

    fn reference_value(&mut self, reference: Reference) -> clif::Value {
        let imported = self.import_address(reference);
        self.ins().symbol_value(types::I64, imported)
    }

    pub fn symbol_address(&mut self, symbol: SymbolId) -> clif::Value {
        self.reference_value(Reference::Address(symbol))
    }

    pub fn thread_pointer(&mut self) -> clif::Value {
        self.reference_value(Reference::ThreadPointer)
    }

    /// The initial-exec and general-dynamic models. The linker relaxes either where it can.
    pub fn thread_local_address(&mut self, global: GlobalId) -> clif::Value {
        match self.options.output {
            Output::Executable => {
                let (base, offset) = (self.thread_pointer(), self.reference_value(Reference::ThreadOffset(global)));
                self.ins().iadd(base, offset)
            }
            Output::SharedObject => {
                let imported = self.import_address(Reference::ThreadLocal(global));
                self.ins().tls_value(types::I64, imported)
            }
        }
    }
}
