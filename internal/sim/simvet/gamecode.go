package simvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

const worldPackage = "github.com/greenroom/greenroom/world"

// gameCode is the part of a package that runs inside worlds.
//
// It does not follow calls into other packages, since a logger, say, may read the clock with no effect on the world.
type gameCode struct {
	info *types.Info
	// declared holds the body of each function of the package, and of each variable that is declared as a function literal.
	declared map[types.Object]*ast.BlockStmt
	// background holds what is given to world.Go and world.Later as their work, and the bodies of those functions.
	background map[ast.Node]bool
	bodies     []*ast.BlockStmt // none lies within another
}

func findGameCode(pass *analysis.Pass) *gameCode {
	g := &gameCode{info: pass.TypesInfo, declared: map[types.Object]*ast.BlockStmt{}, background: map[ast.Node]bool{}}
	var given, work []ast.Expr
	var roots []*ast.BlockStmt
	for _, file := range pass.Files {
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				g.declared[g.info.Defs[n.Name]] = n.Body
				if n.Body != nil && takesOwner(g.info.TypeOf(n.Name)) {
					roots = append(roots, n.Body)
				}
			case *ast.FuncLit:
				if takesOwner(g.info.TypeOf(n)) {
					roots = append(roots, n.Body)
				}
			case *ast.AssignStmt:
				g.declareLiterals(n.Lhs, n.Rhs)
			case *ast.ValueSpec:
				for i, name := range n.Names[:min(len(n.Names), len(n.Values))] {
					g.declareLiterals([]ast.Expr{name}, n.Values[i:i+1])
				}
			case *ast.CallExpr:
				inWorld, inBackground := g.arguments(n)
				given, work = append(given, inWorld...), append(work, inBackground...)
			}
		}
	}
	for _, fn := range work {
		g.background[ast.Unparen(fn)] = true
		// A literal may be given a name first. A declared function stays game code if game code calls it too.
		if name, ok := fn.(*ast.Ident); ok {
			if _, isVariable := g.info.Uses[name].(*types.Var); isVariable && g.bodyOf(name) != nil {
				g.background[g.bodyOf(name)] = true
			}
		}
	}
	for _, fn := range given {
		if body := g.bodyOf(fn); body != nil {
			roots = append(roots, body)
		}
	}
	g.follow(roots)
	return g
}

func (g *gameCode) declareLiterals(names, values []ast.Expr) {
	for i, value := range values[:min(len(names), len(values))] {
		name, isName := names[i].(*ast.Ident)
		if literal, isLiteral := value.(*ast.FuncLit); isName && isLiteral && g.info.Defs[name] != nil {
			g.declared[g.info.Defs[name]] = literal.Body
		}
	}
}

// arguments sorts those of a call to package world by where they will run, should they be functions.
func (g *gameCode) arguments(call *ast.CallExpr) (inWorld, inBackground []ast.Expr) {
	fn := typeutil.Callee(g.info, call)
	if !isOfWorld(fn) || fn.Name() == "AssetLoader" || fn.Name() == "Construct" {
		return nil, nil
	}
	if (fn.Name() == "Go" || fn.Name() == "Later") && len(call.Args) == 3 {
		return call.Args[2:], call.Args[1:2]
	}
	return call.Args, nil
}

// bodyOf returns the body of the function that an expression stands for, if the package has it.
func (g *gameCode) bodyOf(expr ast.Expr) *ast.BlockStmt {
	switch e := ast.Unparen(expr).(type) {
	case *ast.FuncLit:
		return e.Body
	case *ast.SelectorExpr:
		return g.bodyOf(e.Sel)
	case *ast.IndexExpr:
		return g.bodyOf(e.X)
	case *ast.IndexListExpr:
		return g.bodyOf(e.X)
	case *ast.Ident:
		if fn, ok := g.info.Uses[e].(*types.Func); ok {
			return g.declared[fn.Origin()]
		}
		if object := g.info.Uses[e]; object != nil {
			return g.declared[object]
		}
	}
	return nil
}

// follow makes game code of the roots and of all the package's functions that they use.
func (g *gameCode) follow(queue []*ast.BlockStmt) {
	seen, nested := map[*ast.BlockStmt]bool{}, map[*ast.BlockStmt]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		body := queue[0]
		if seen[body] {
			continue
		}
		seen[body], g.bodies = true, append(g.bodies, body)
		g.inspect(body, func(node ast.Node) {
			switch n := node.(type) {
			case *ast.FuncLit:
				nested[n.Body] = true
			case *ast.Ident:
				if used := g.bodyOf(n); used != nil {
					queue = append(queue, used)
				}
			}
		})
	}
	g.bodies = slices.DeleteFunc(g.bodies, func(body *ast.BlockStmt) bool { return nested[body] })
}

// inspect visits the nodes under root, apart from background work.
func (g *gameCode) inspect(root ast.Node, visit func(ast.Node)) {
	ast.Inspect(root, func(node ast.Node) bool {
		if node == nil || g.background[node] {
			return false
		}
		visit(node)
		return true
	})
}

func isOfWorld(object types.Object) bool {
	return object != nil && object.Pkg() != nil && object.Pkg().Path() == worldPackage
}

func takesOwner(t types.Type) bool {
	signature, ok := t.(*types.Signature)
	if !ok {
		return false
	}
	for parameter := range signature.Params().Variables() {
		if pointer, ok := types.Unalias(parameter.Type()).(*types.Pointer); ok {
			named, ok := types.Unalias(pointer.Elem()).(*types.Named)
			if ok && isOfWorld(named.Obj()) && (named.Obj().Name() == "World" || named.Obj().Name() == "Player") {
				return true
			}
		}
	}
	return false
}
