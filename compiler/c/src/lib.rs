//! The C front end: parser, type checker and IR builder.
