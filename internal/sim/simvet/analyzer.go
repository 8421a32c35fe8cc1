// Package simvet is the analyser behind greenroom-vet. It finds a package's game code, and reports what would make a world run
// differently from one time to the next.
package simvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// allowDirective, at the end of a line or alone on the one above it, silences that line's findings.
const allowDirective = "//greenroom:allow"

// Analyzer reports the real clock, global random numbers, goroutines and ordered effects of a walk over a map, in game code.
var Analyzer = &analysis.Analyzer{
	Name: "greenroom",
	Doc: "report what makes a greenroom world's game code run differently each time\n\n" +
		"Game code is every function that takes a *world.World or a *world.Player, every function that is given to package world " +
		"to run inside a world, and all of the same package that those use. A comment " + allowDirective + " silences a line.",
	Run: run,
}

func run(pass *analysis.Pass) (any, error) {
	code := findGameCode(pass)
	report := reporter(pass)
	reportWalk := func(at token.Pos, effect string) {
		report(at, "a walk over a map has another order each time, and this one "+effect+"; use world.Sorted or a world.Table")
	}
	for _, body := range code.bodies {
		code.inspect(body, func(node ast.Node) {
			switch n := node.(type) {
			case *ast.GoStmt:
				report(n.Pos(), "game code starts a goroutine; use world.Go or world.Later")
			case *ast.Ident:
				if complaint := forbidden(pass.TypesInfo.Uses[n]); complaint != "" {
					report(n.Pos(), complaint)
				}
			case *ast.RangeStmt:
				if effect := code.orderedEffect(n, body); effect != "" {
					reportWalk(n.Pos(), effect)
				}
			case *ast.CallExpr:
				if code.keepsMapOrder(n, body) {
					reportWalk(n.Pos(), "makes a slice in that order")
				}
			}
		})
	}
	return nil, nil
}

// forbidden returns why game code must not use a function, or "".
func forbidden(object types.Object) string {
	fn, ok := object.(*types.Func)
	if !ok || fn.Pkg() == nil || fn.Signature().Recv() != nil {
		return ""
	}
	name := fn.Pkg().Name() + "." + fn.Name()
	switch path := fn.Pkg().Path(); {
	case path == "time" && slices.Contains([]string{"Now", "Since", "Until"}, fn.Name()):
		return "game code reads the real clock with " + name + "; use World.Now"
	case path == "time" && slices.Contains([]string{"Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}, fn.Name()):
		return "game code waits on the real clock with " + name + "; use world.After or world.Every"
	case path == "crypto/rand", (path == "math/rand" || path == "math/rand/v2") && !strings.HasPrefix(fn.Name(), "New"):
		return "game code draws a random number with " + name + "; use World.Rand, which is saved with the world"
	}
	return ""
}

// reporter returns a function that reports a finding, unless its line is allowed.
func reporter(pass *analysis.Pass) func(at token.Pos, message string) {
	type line struct {
		file   string
		number int
	}
	allowed := map[line]bool{}
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if !strings.HasPrefix(comment.Text, allowDirective) {
					continue
				}
				at := pass.Fset.Position(comment.Pos())
				if !followsCode(pass.Fset, file, comment) {
					at.Line++
				}
				allowed[line{at.Filename, at.Line}] = true
			}
		}
	}
	return func(pos token.Pos, message string) {
		if at := pass.Fset.Position(pos); !allowed[line{at.Filename, at.Line}] {
			pass.Report(analysis.Diagnostic{Pos: pos, Message: message})
		}
	}
}

// followsCode reports whether a comment has code before it on its line.
func followsCode(fset *token.FileSet, file *ast.File, comment *ast.Comment) bool {
	lines := fset.File(comment.Pos())
	isBefore := func(pos token.Pos) bool {
		return pos.IsValid() && pos <= comment.Pos() && lines.Line(pos) == lines.Line(comment.Pos())
	}
	for node := range ast.Preorder(file) {
		switch node.(type) {
		case *ast.Comment, *ast.CommentGroup:
		default:
			if isBefore(node.Pos()) || isBefore(node.End()) {
				return true
			}
		}
	}
	return false
}
