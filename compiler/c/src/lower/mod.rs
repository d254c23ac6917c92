//! From the typed tree to IR.
//!
//! Lowering starts from what the unit exports and follows references, so unused static functions and prototypes cost
//! nothing. Every local variable lives in a slot; the optimiser promotes them.

mod arithmetic;
mod asm;
mod atomic;
mod builtin;
mod call;
mod complex;
mod data;
mod debug;
mod expr;
mod function;
mod library;
mod place;
mod signature;
mod slots;
mod stmt;
mod symbol;
mod variable;

use ferry_ir as ir;
use ferry_source::{Diagnostics, Span};
use rustc_hash::FxHashMap;

pub(crate) use function::{Frame, Suspended};
pub(crate) use place::{Place, Value};

use crate::tree::Unit;
use crate::types::{FloatFormat, Type, TypeKind, Types};
use crate::{Options, directive};

pub(crate) struct Lowering<'a> {
    pub unit: &'a Unit,
    pub types: &'a Types,
    pub options: &'a Options,
    pub diagnostics: &'a Diagnostics,
    pub module: ir::Module,
    /// Builds the current function.
    pub b: ir::Builder,
    pub frame: Frame<'a>,
    /// Within a directive's region, math sets no `errno`, and complex arithmetic calls no helper.
    pub in_region: bool,
    pub directives: directive::lower::State,
    symbols: symbol::Symbols<'a>,
    files: FxHashMap<&'a str, u32>,
    last_file: (&'a str, u32),
    debug_types: FxHashMap<Type, ir::debug::TypeId>,
}

pub(crate) fn lower(unit: &Unit, options: &Options, diagnostics: &Diagnostics) -> ir::Module {
    let main_file = diagnostics.sources.main_file_name();
    let mut lowering = Lowering {
        unit,
        types: &unit.types,
        options,
        diagnostics,
        module: ir::Module {
            files: vec![options.prefix_map.apply(main_file)],
            assembly: unit.assembly.clone(),
            debug: options.debug_info.then(|| debug::empty_unit(options)),
            ..ir::Module::default()
        },
        b: ir::Builder::new(&ir::Signature::default()),
        frame: Frame::default(),
        in_region: false,
        directives: directive::lower::State::default(),
        symbols: symbol::Symbols::new(unit),
        files: FxHashMap::from_iter([(main_file, 0)]),
        last_file: (main_file, 0),
        debug_types: FxHashMap::default(),
    };
    lowering.declare_roots();
    directive::lower::begin(&mut lowering);
    lowering.define_pending();
    directive::lower::finish(&mut lowering);
    lowering.define_pending();
    lowering.module
}

impl Lowering<'_> {
    pub(crate) fn loc(&mut self, span: Span) -> ir::Loc {
        let place = self.diagnostics.sources.locate(span);
        if !std::ptr::eq(place.file, self.last_file.0) && place.line != 0 {
            let file = *self.files.entry(place.file).or_insert_with(|| {
                self.module.files.push(self.options.prefix_map.apply(place.file));
                self.module.files.len() as u32 - 1
            });
            self.last_file = (place.file, file);
        }
        ir::Loc { file: self.last_file.1, line: place.line, column: place.column }
    }

    /// Gives the instructions that follow this location.
    pub(crate) fn at(&mut self, span: Span) {
        self.b.loc = self.loc(span);
    }

    /// The IR type of a scalar, or of each part of a complex number.
    pub(crate) fn ir_type(&self, ty: Type) -> ir::Type {
        match self.types.kind(ty) {
            TypeKind::Float(kind) | TypeKind::Complex(kind) => match kind.format() {
                FloatFormat::Single => ir::Type::F32,
                FloatFormat::Double => ir::Type::F64,
                FloatFormat::X87 => ir::Type::F80,
                FloatFormat::Quad => ir::Type::F128,
            },
            TypeKind::Int(_) | TypeKind::Enum(_) => {
                self.types.size(ty).and_then(ir::Type::int_of_bytes).unwrap_or(ir::Type::I32)
            }
            _ => ir::Type::Ptr,
        }
    }

    /// An `I64` constant.
    pub(crate) fn size_constant(&mut self, bytes: u64) -> ir::Value {
        self.b.int(ir::Type::I64, bytes.into())
    }

    /// The size of a complete type as an `I64`, computed at run time if need be.
    pub(crate) fn size_of(&mut self, ty: Type) -> ir::Value {
        use crate::types::Length;
        let (element, length) = match (self.types.size(ty), self.types.kind(ty)) {
            (None, TypeKind::Array(element, Length::Fixed(length))) => (element, self.size_constant(length)),
            (None, TypeKind::Array(element, Length::Variable(length))) => {
                let length = self.variable_place(length);
                (element, self.load(length).scalar())
            }
            (size, _) => return self.size_constant(size.unwrap_or(0)),
        };
        let element = self.size_of(element);
        self.b.binary_with(ir::BinaryOp::Mul, ir::ArithFlags::NO_SIGNED_WRAP, length, element)
    }
}
