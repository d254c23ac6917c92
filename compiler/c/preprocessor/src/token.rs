use crate::Symbol;
use ferry_source::Span;

/// A preprocessing token (C17 6.4). Keywords are identifiers here, and literals are only spelt, not interpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub flags: TokenFlags,
    /// The spelling, without line splices: with its prefix, quotes, escapes and suffix for a literal.
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Always valid UTF-8, with universal character names decoded.
    Identifier,
    Number,
    Char,
    String,
    Punct(Punct),
    /// Opens a `#pragma` or `_Pragma`, whose tokens follow, starting with its name, such as `omp` or `pack`.
    PragmaStart,
    PragmaEnd,
    /// A stray character or an unclosed quote, which the parser reports.
    Other,
    /// Ends every translation unit.
    Eof,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TokenFlags: u8 {
        const AFTER_SPACE = 1;
        const STARTS_LINE = 2;
        /// Names a macro, but was met within that macro's own expansion (C17 6.10.3.4).
        const NEVER_EXPAND = 4;
    }
}

impl Token {
    #[inline]
    pub fn is(self, punct: Punct) -> bool {
        self.kind == TokenKind::Punct(punct)
    }
}

macro_rules! punctuators {
    ($($name:ident $spelling:literal)*) => {
        /// A punctuator. A digraph is the punctuator that it stands for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Punct { $(#[doc = concat!("`", $spelling, "`")] $name),* }

        impl Punct {
            pub const ALL: &[Punct] = &[$(Punct::$name),*];

            pub const fn spelling(self) -> &'static str {
                match self { $(Punct::$name => $spelling),* }
            }
        }
    };
}

// There is no `::`: it is two colons, as array sections such as `a[::2]` need.
punctuators! {
    LParen "(" RParen ")" LBracket "[" RBracket "]" LBrace "{" RBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Colon ":" Semicolon ";" Question "?"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" PlusPlus "++" MinusMinus "--"
    Amp "&" Pipe "|" Caret "^" Tilde "~" Bang "!" AmpAmp "&&" PipePipe "||" Shl "<<" Shr ">>"
    Less "<" Greater ">" LessEq "<=" GreaterEq ">=" EqEq "==" BangEq "!="
    Eq "=" PlusEq "+=" MinusEq "-=" StarEq "*=" SlashEq "/=" PercentEq "%="
    AmpEq "&=" PipeEq "|=" CaretEq "^=" ShlEq "<<=" ShrEq ">>="
    Hash "#" HashHash "##"
}
