package sandbox

import (
	"fmt"

	"github.com/yuin/gopher-lua/ast"
)

const maxNesting = 1000

// instrument routes a chunk's costly operations through the guards, which it takes as its arguments.
func instrument(chunk []ast.Stmt) ([]ast.Stmt, error) {
	var r rewriter
	r.block(chunk)
	prelude := &ast.LocalAssignStmt{Exprs: []ast.Expr{&ast.Comma3Expr{}}}
	for _, guard := range guards {
		prelude.Names = append(prelude.Names, guard.Name)
	}
	return append([]ast.Stmt{prelude}, chunk...), r.err
}

type rewriter struct {
	depth int
	err   error
}

// descend reports whether the walk may go one level down. If so, the caller must defer ascend.
func (r *rewriter) descend(at ast.PositionHolder) bool {
	if r.depth == maxNesting {
		r.err = fmt.Errorf("%s:%d: nested more than %d levels deep", chunkName, at.Line(), maxNesting)
		return false
	}
	r.depth++
	return true
}

func (r *rewriter) ascend() { r.depth-- }

func (r *rewriter) block(stmts []ast.Stmt) {
	for _, s := range stmts {
		r.stmt(s)
	}
}

func (r *rewriter) stmt(stmt ast.Stmt) {
	if !r.descend(stmt) {
		return
	}
	defer r.ascend()
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		for _, target := range s.Lhs {
			if t, ok := target.(*ast.AttrGetExpr); ok {
				t.Object, t.Key = guard(slotGuard, t, r.expr(t.Object), r.expr(t.Key)), &ast.StringExpr{}
			}
		}
		r.exprs(s.Rhs)
	case *ast.LocalAssignStmt:
		r.exprs(s.Exprs)
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition = r.expr(s.Condition)
		r.block(s.Stmts)
	case *ast.RepeatStmt:
		s.Condition = r.expr(s.Condition)
		r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition = r.expr(s.Condition)
		r.block(s.Then)
		r.block(s.Else)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step = r.expr(s.Init), r.expr(s.Limit), r.expr(s.Step)
		r.block(s.Stmts)
	case *ast.GenericForStmt:
		r.exprs(s.Exprs)
		r.block(s.Stmts)
	case *ast.FuncDefStmt:
		r.expr(s.Func)
	case *ast.ReturnStmt:
		r.exprs(s.Exprs)
	}
}

func (r *rewriter) exprs(list []ast.Expr) {
	for i, e := range list {
		list[i] = r.expr(e)
	}
}

func (r *rewriter) expr(expr ast.Expr) ast.Expr {
	if expr == nil || !r.descend(expr) {
		return expr
	}
	defer r.ascend()
	switch e := expr.(type) {
	case *ast.Comma3Expr:
		return call(varargGuard, e, e.AdjustRet, e)
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.operand(e.Key)
	case *ast.TableExpr:
		for _, field := range e.Fields {
			if field.Key != nil {
				field.Key = r.key(field.Key)
			}
			field.Value = r.expr(field.Value)
		}
		return guard(tableGuard, e, e)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expr(e.Func), r.expr(e.Receiver)
		r.exprs(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		// A comparison costs no more than its smaller side.
		e.Lhs = r.expr(e.Lhs)
		if !isSmall(e.Lhs) {
			e.Rhs = r.operand(e.Rhs)
		} else {
			e.Rhs = r.expr(e.Rhs)
		}
	case *ast.StringConcatOpExpr:
		return guard(concatGuard, e, r.chain(e)...)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.operand(e.Lhs), r.operand(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.operand(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.operand(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.FunctionExpr:
		r.block(e.Stmts)
		if e.ParList.HasVargs {
			// Lua 5.1 may gather the extra arguments into a table named arg.
			charge := &ast.FuncCallStmt{Expr: guard(tableGuard, e, &ast.IdentExpr{Value: "arg"})}
			charge.SetLine(e.Line())
			e.Stmts = append([]ast.Stmt{charge}, e.Stmts...)
		}
	}
	return expr
}

// chain flattens a .. b .. c, so that it makes one string and not two.
func (r *rewriter) chain(e ast.Expr) (parts []ast.Expr) {
	for {
		concat, ok := e.(*ast.StringConcatOpExpr)
		if !ok {
			return append(parts, r.expr(e))
		}
		parts, e = append(parts, r.expr(concat.Lhs)), concat.Rhs
	}
}

func (r *rewriter) operand(e ast.Expr) ast.Expr {
	e = r.expr(e)
	if isSmall(e) {
		return e
	}
	return guard(operandGuard, e, e)
}

func (r *rewriter) key(e ast.Expr) ast.Expr {
	if _, named := e.(*ast.StringExpr); named {
		return r.operand(e)
	}
	return guard(keyGuard, e, r.expr(e))
}

// isSmall reports whether e's value is sure to be small.
func isSmall(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.StringExpr:
		return len(e.Value) <= 256
	case *ast.NilExpr, *ast.TrueExpr, *ast.FalseExpr, *ast.NumberExpr, *ast.ArithmeticOpExpr, *ast.UnaryMinusOpExpr,
		*ast.UnaryLenOpExpr:
		return true
	}
	return false
}

// guard calls a guard with one value from each argument, for one result.
func guard(name string, at ast.PositionHolder, args ...ast.Expr) ast.Expr {
	if last, ok := args[len(args)-1].(*ast.FuncCallExpr); ok {
		last.AdjustRet = true
	}
	return call(name, at, true, args...)
}

func call(name string, at ast.PositionHolder, oneResult bool, args ...ast.Expr) ast.Expr {
	e := &ast.FuncCallExpr{Func: &ast.IdentExpr{Value: name}, Args: args, AdjustRet: oneResult}
	for _, node := range []ast.Expr{e, e.Func} {
		node.SetLine(at.Line())
		node.SetLastLine(at.LastLine())
	}
	return e
}
