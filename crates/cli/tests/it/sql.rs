//! `vortical sql`, in a build that has it.

use crate::Sandbox;

#[test]
fn statements_run_in_order_and_print_as_select_does() {
    let sandbox = Sandbox::with_people();
    let statements = "SET vortex.predicate_pushdown = false; COPY (SELECT * FROM 'people.vortex') TO 'a;b.vortex'";
    assert_eq!(sandbox.stdout(&format!(r#"sql "{statements}""#)), "count\n4\n");
    assert_eq!(sandbox.stdout(r#"sql "SELECT * FROM 'a;b.vortex'""#), sandbox.stdout("select people.vortex"));
    let plan = sandbox.stdout(r#"sql "EXPLAIN SELECT name FROM 'people.vortex' WHERE id = 2" --format table"#);
    assert!(plan.contains("file_type=vortex") && !plan.contains("\\n"), "{plan}");
}

#[test]
fn nothing_runs_if_any_statement_cannot_be_parsed() {
    let sandbox = Sandbox::new();
    let output = sandbox.run(r#"sql "COPY (SELECT 1) TO 'one.vortex'; SELEC 2""#);
    assert!(!output.status.success() && String::from_utf8(output.stderr).unwrap().contains("SELEC"));
    assert!(sandbox.names().is_empty());
}
