//! Respells what LLVM prints and `ptxas` cannot parse. Neither form is reported upstream.

pub(super) fn respell(ptx: &str) -> String {
    let respell_line = |line: &str| match line.trim_start_matches(".visible ") {
        // A quote ends a path even when it is escaped.
        file if file.starts_with("\t.file") => line.replace(r"\\", r"\134").replace("\\\"", r"\042"),
        // An offset in an initializer cannot be negative.
        variable if variable.starts_with(".global ") || variable.starts_with(".const ") => {
            line.replace(")-", ")+-")
        }
        _ => line.to_owned(),
    };
    ptx.split_inclusive('\n').map(respell_line).collect()
}
