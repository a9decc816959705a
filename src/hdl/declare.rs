//! A block and its constructor in one declaration.

/// Declares a `LogicBlock` and its `new`. A field without `= value` starts from its default.
macro_rules! logic_block {
    ($(#[$meta:meta])* pub struct $name:ident $(<$generic:ident>)? ($($argument:ident: $argument_type:ty),*) {
        $($(#[$field_meta:meta])* $vis:vis $field:ident: $type:ty $(= $value:expr)?,)+
    }) => {
        $(#[$meta])*
        #[derive(LogicBlock)]
        pub struct $name $(<$generic: Synth>)? {
            $($(#[$field_meta])* $vis $field: $type,)+
            _schedule: Schedule,
        }

        scheduled!($name $(<$generic>)? { $($field),+ });

        impl $(<$generic: Synth>)? $name $(<$generic>)? {
            #[allow(clippy::new_without_default)]
            pub fn new($($argument: $argument_type),*) -> Self {
                Self { $($field: logic_block!(@value $($value)?),)+ _schedule: Schedule::default() }
            }
        }
    };
    (@value) => { Default::default() };
    (@value $value:expr) => { $value };
}

pub(crate) use logic_block;
