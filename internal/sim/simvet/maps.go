package simvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// orderedCalls are the functions and methods of package world whose order a world remembers or shows.
var orderedCalls = []string{
	"AddBot", "After", "At", "Do", "Emit", "EmitTo", "Every", "Go", "Kick", "Later", "OnLoaded", "Press", "Send", "SendToPlayer",
	"SendWithAutosave", "Travel",
}

// walk is one range statement over a map.
type walk struct {
	*gameCode
	loop     *ast.RangeStmt
	function *ast.BlockStmt
	followed map[*ast.BlockStmt]bool
}

// orderedEffect returns the words for what a loop does that depends on a map's order, or "". Sums, counts, deletions and writes
// to other maps do not.
func (g *gameCode) orderedEffect(loop *ast.RangeStmt, function *ast.BlockStmt) (effect string) {
	if !g.walksMap(loop.X) {
		return ""
	}
	w := &walk{gameCode: g, loop: loop, function: function, followed: map[*ast.BlockStmt]bool{}}
	if effect = w.orderedCall(loop.Body); effect != "" {
		return effect
	}
	ast.PreorderStack(loop.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		if _, isLiteral := node.(*ast.FuncLit); isLiteral || effect != "" {
			return false
		}
		switch n := node.(type) {
		case *ast.AssignStmt:
			effect = w.assignment(n, stack)
		case *ast.ReturnStmt:
			if slices.ContainsFunc(n.Results, w.usesEntry) && !w.findsByKey(stack) && !w.onlyFails(n) {
				effect = "returns the first entry that fits"
			}
		case *ast.BranchStmt:
			if n.Tok == token.BREAK && n.Label == nil && !slices.ContainsFunc(stack, takesBreak) && w.changesByEntry() && !w.findsByKey(stack) {
				effect = "stops after some of the entries"
			}
		}
		return true
	})
	return effect
}

func takesBreak(node ast.Node) bool {
	switch node.(type) {
	case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return true
	}
	return false
}

func (g *gameCode) walksMap(over ast.Expr) bool {
	_, isMap := g.info.TypeOf(over).Underlying().(*types.Map)
	return isMap || g.isCallTo(over, "maps", "All", "Keys", "Values")
}

// isCallTo reports whether a node is a call to one of a package's functions.
func (g *gameCode) isCallTo(node ast.Node, path string, names ...string) bool {
	expr, _ := node.(ast.Expr)
	call, ok := ast.Unparen(expr).(*ast.CallExpr)
	if !ok {
		return false
	}
	fn := typeutil.Callee(g.info, call)
	return fn != nil && fn.Pkg() != nil && fn.Pkg().Path() == path && slices.Contains(names, fn.Name())
}

// keepsMapOrder reports whether a call, such as slices.Collect(maps.Keys(m)), makes a slice in a map's order that is neither sorted
// afterwards nor only searched.
func (g *gameCode) keepsMapOrder(call *ast.CallExpr, function *ast.BlockStmt) bool {
	if !g.isCallTo(call, "slices", "Collect", "AppendSeq") || !g.walksMap(call.Args[len(call.Args)-1]) {
		return false
	}
	for node := range ast.Preorder(function) {
		switch n := node.(type) {
		case *ast.AssignStmt:
			if i := slices.Index(n.Rhs, ast.Expr(call)); i >= 0 {
				return !g.isSortedAfter(call, types.ExprString(n.Lhs[i]), function)
			}
		case *ast.ValueSpec:
			if i := slices.Index(n.Values, ast.Expr(call)); i >= 0 {
				return !g.isSortedAfter(call, n.Names[i].Name, function)
			}
		case *ast.CallExpr:
			if slices.Contains(n.Args, ast.Expr(call)) {
				return !g.isCallTo(n, "slices", "Min", "Max", "Contains", "ContainsFunc")
			}
		}
	}
	return true
}

// orderedCall looks for a call whose order matters, also in the functions of the package that are called.
func (w *walk) orderedCall(body *ast.BlockStmt) (effect string) {
	w.followed[body] = true
	w.inspect(body, func(node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || effect != "" {
			return
		}
		fn, called := typeutil.Callee(w.info, call), w.bodyOf(call.Fun)
		switch {
		case isOfWorld(fn) && slices.Contains(orderedCalls, fn.Name()):
			effect = "calls " + fn.Name()
		case fn != nil && fn.Pkg() != nil && strings.HasPrefix(fn.Pkg().Path(), "math/rand"):
			effect = "draws random numbers"
		case called != nil && !w.followed[called]:
			effect = w.orderedCall(called)
		}
	})
	return effect
}

func (w *walk) assignment(a *ast.AssignStmt, stack []ast.Node) string {
	for i, target := range a.Lhs {
		value := a.Rhs[min(i, len(a.Rhs)-1)]
		// What is reached through the entry, as in totals[key], is that entry's own.
		if a.Tok == token.DEFINE || w.usesEntry(target) || !w.usesEntry(value) || types.ExprString(target) == "_" {
			continue
		}
		name := types.ExprString(target)
		basic, _ := w.info.TypeOf(target).Underlying().(*types.Basic)
		switch {
		case w.calls(value, "append"):
			if !w.isSortedAfter(w.loop, name, w.function) {
				return "appends to " + name
			}
		case a.Tok == token.ADD_ASSIGN && basic != nil && basic.Info()&types.IsString != 0:
			return "adds text to " + name
		case a.Tok != token.ASSIGN && basic != nil && basic.Info()&types.IsFloat != 0:
			return "rounds " + name + " in that order"
		case a.Tok == token.ASSIGN && !mentions(value, name) && !w.findsByKey(stack) && !isCompared(stack, name, value):
			return "leaves in " + name + " whichever entry comes last"
		}
	}
	return ""
}

// usesEntry reports whether an expression has a variable of the loop, or one that is declared in it.
func (w *walk) usesEntry(expr ast.Expr) bool {
	for node := range ast.Preorder(expr) {
		if name, ok := node.(*ast.Ident); ok {
			if v, ok := w.info.Uses[name].(*types.Var); ok && w.loop.Pos() <= v.Pos() && v.Pos() < w.loop.End() {
				return true
			}
		}
	}
	return false
}

// changesByEntry reports whether the loop does more to an entry than look at it.
func (w *walk) changesByEntry() bool {
	for node := range ast.Preorder(w.loop.Body) {
		switch n := node.(type) {
		case *ast.AssignStmt:
			if n.Tok != token.DEFINE && slices.ContainsFunc(slices.Concat(n.Lhs, n.Rhs), w.usesEntry) {
				return true
			}
		case *ast.IncDecStmt:
			if w.usesEntry(n.X) {
				return true
			}
		case *ast.ExprStmt:
			if w.usesEntry(n.X) {
				return true
			}
		}
	}
	return false
}

// onlyFails reports whether the entry is returned in an error and in nothing else. Which of several faults is named changes no state.
func (w *walk) onlyFails(r *ast.ReturnStmt) bool {
	return !slices.ContainsFunc(r.Results, func(result ast.Expr) bool {
		return w.usesEntry(result) && !types.Identical(w.info.TypeOf(result), types.Universe.Lookup("error").Type())
	})
}

// findsByKey reports whether a statement is under an if that only one key can satisfy.
func (w *walk) findsByKey(stack []ast.Node) bool {
	return w.loop.Key != nil && slices.ContainsFunc(stack, func(node ast.Node) bool {
		guard, ok := node.(*ast.IfStmt)
		if !ok {
			return false
		}
		test, ok := guard.Cond.(*ast.BinaryExpr)
		key := types.ExprString(w.loop.Key)
		return ok && test.Op == token.EQL && (types.ExprString(test.X) == key || types.ExprString(test.Y) == key)
	})
}

// isCompared reports whether an assignment is under an if that orders its target and its value, as in the search for a maximum.
func isCompared(stack []ast.Node, target string, value ast.Expr) bool {
	for _, node := range stack {
		guard, ok := node.(*ast.IfStmt)
		if !ok {
			continue
		}
		for part := range ast.Preorder(guard.Cond) {
			test, ok := part.(*ast.BinaryExpr)
			if ok && slices.Contains([]token.Token{token.LSS, token.GTR, token.LEQ, token.GEQ}, test.Op) && mentions(test, target) && mentions(test, types.ExprString(value)) {
				return true
			}
		}
	}
	return false
}

func mentions(within ast.Expr, text string) bool {
	for node := range ast.Preorder(within) {
		if expr, ok := node.(ast.Expr); ok && types.ExprString(expr) == text {
			return true
		}
	}
	return false
}

func (w *walk) calls(expr ast.Expr, builtin string) bool {
	call, ok := ast.Unparen(expr).(*ast.CallExpr)
	return ok && typeutil.Callee(w.info, call) == types.Universe.Lookup(builtin)
}

func (g *gameCode) isSortedAfter(filling ast.Node, slice string, function *ast.BlockStmt) bool {
	for node := range ast.Preorder(function) {
		call, ok := node.(*ast.CallExpr)
		if !ok || call.Pos() < filling.End() || len(call.Args) == 0 || !mentions(call.Args[0], slice) {
			continue
		}
		fn := typeutil.Callee(g.info, call)
		if fn != nil && fn.Pkg() != nil && (fn.Pkg().Path() == "sort" || fn.Pkg().Path() == "slices" && strings.HasPrefix(fn.Name(), "Sort")) {
			return true
		}
	}
	return false
}
