//! A block and its constructor in one declaration.

/// Declares a block and its `new`, or a constructor for its crate alone that is named after `as`.
///
/// A field without `= value` starts from its default. One whose name starts with an underscore is a
/// parameter: plain Rust data, which a body reads as a constant.
#[macro_export]
macro_rules! logic_block {
    ($(#[$meta:meta])* $block_vis:vis struct $name:ident $(<$generic:ident>)?($($arguments:tt)*) $(as $constructor:ident)? {
        $($(#[$field_meta:meta])* $vis:vis $field:ident: $type:ty $(= $value:expr)?,)+
    }) => {
        $(#[$meta])*
        #[derive($crate::LogicBlock)]
        $block_vis struct $name $(<$generic: $crate::Synth>)? {
            $($(#[$field_meta])* $vis $field: $type,)+
            _schedule: $crate::Schedule,
        }

        impl $(<$generic: $crate::Synth>)? $name $(<$generic>)? {
            $crate::logic_block!(@constructor $($constructor)? ($($arguments)*) {
                Self { $($field: $crate::logic_block!(@value $($value)?),)+ _schedule: Default::default() }
            });
        }
    };
    (@constructor $name:ident $arguments:tt $body:block) => {
        #[cold]
        pub(crate) fn $name $arguments -> Self $body
    };
    (@constructor $arguments:tt $body:block) => {
        /// Builds the block.
        #[allow(clippy::new_without_default)]
        #[cold]
        pub fn new $arguments -> Self $body
    };
    (@value) => { $crate::hdl_support::default() };
    (@value $value:expr) => { $value };
}
