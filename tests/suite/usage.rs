//! What all commands share.

use crate::sandbox;

#[test]
fn a_command_line_mistake_exits_3() {
    sandbox().dir("empty").countersign(&["--nonsense"]).exits(3);
}
