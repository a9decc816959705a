//! A block and its constructor in one declaration.

/// Declares a `LogicBlock` and its `new`, or a constructor for this crate alone that is named after `as`.
/// A field without `= value` starts from its default.
macro_rules! logic_block {
    ($(#[$meta:meta])* pub struct $name:ident $(<$generic:ident>)?($($arguments:tt)*) $(as $constructor:ident)? {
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
            logic_block!(@constructor $($constructor)? ($($arguments)*) {
                Self { $($field: logic_block!(@value $($value)?),)+ _schedule: Schedule::default() }
            });
        }
    };
    (@constructor $name:ident $arguments:tt $body:block) => { pub(crate) fn $name $arguments -> Self $body };
    (@constructor $arguments:tt $body:block) => {
        #[allow(clippy::new_without_default)]
        pub fn new $arguments -> Self $body
    };
    (@value) => { Default::default() };
    (@value $value:expr) => { $value };
}

pub(crate) use logic_block;
