package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// bugVariable is the environment variable that names the one planted bug that is switched on.
const bugVariable = "SIMPLANT_BUG"

// plant returns, by path, the files that the bugs edit, with every bug in them behind a switch. A function that a bug
// changes begins with that bug's version of its body:
//
//	func (l *Ledger) Submit(s Save) []Effect {
//		if plantedBug0 == "free-the-slot-early" {
//			return func() []Effect { ...the edited body... }()
//		}
//		...the true body...
//
// So one build serves for all the bugs. The error names those that do not fit the code.
func plant(root string, bugs []bug) (map[string][]byte, error) {
	p := planter{root: root, files: map[string]*plantedFile{}}
	var problems error
	for _, b := range bugs {
		if err := p.add(b); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s: %w", b.Name, err))
		}
	}
	sources := map[string][]byte{}
	for name, file := range p.files {
		sources[filepath.Join(root, name)] = file.render()
	}
	return sources, problems
}

// planter gathers the bugs of each file.
type planter struct {
	root  string
	files map[string]*plantedFile
}

func (p planter) add(b bug) error {
	if len(b.Edits) == 0 {
		return errors.New("it has no edits")
	}
	edited := map[string][]byte{}
	for _, e := range b.Edits {
		file, err := p.file(e.File)
		if err != nil {
			return err
		}
		if edited[e.File] == nil {
			edited[e.File] = file.text
		}
		edited[e.File], err = e.apply(edited[e.File])
		if err != nil {
			return err
		}
	}
	for name, text := range edited {
		buggy, err := parse(name, text)
		if err != nil {
			return err
		}
		if !slices.Equal(buggy.outline, p.files[name].outline) {
			return fmt.Errorf("an edit of %s changes something other than imports and the bodies of functions", name)
		}
		p.files[name].add(b.Name, buggy)
	}
	return nil
}

func (p planter) file(name string) (*plantedFile, error) {
	if p.files[name] == nil {
		text, err := os.ReadFile(filepath.Join(p.root, name))
		if err != nil {
			return nil, err
		}
		original, err := parse(name, text)
		if err != nil {
			return nil, err
		}
		p.files[name] = &plantedFile{source: original, variable: fmt.Sprint("plantedBug", len(p.files)), insertions: map[int]string{}}
	}
	return p.files[name], nil
}

// source is a Go file, taken apart into what a bug may change and what it may not.
type source struct {
	text       []byte
	packageEnd int // the offset of the end of the package clause
	imports    []string
	functions  []function
	outline    []string // the declarations, without imports and the bodies of functions
}

type function struct {
	results, body string
	bodyStart     int // the offset after the opening brace
}

func parse(name string, text []byte) (source, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
	if err != nil {
		return source{}, err
	}
	offset := positions.File(file.Pos()).Offset
	between := func(from, to token.Pos) string { return string(text[offset(from):offset(to)]) }
	s := source{text: text, packageEnd: offset(file.Name.End())}
	for _, spec := range file.Imports {
		s.imports = append(s.imports, between(spec.Pos(), spec.End()))
	}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			s.outline = append(s.outline, between(d.Pos(), d.Body.Pos()))
			s.functions = append(s.functions, function{
				results: between(d.Type.Params.End(), d.Type.End()), body: between(d.Body.Pos(), d.Body.End()), bodyStart: offset(d.Body.Lbrace) + 1,
			})
		case *ast.GenDecl:
			if d.Tok != token.IMPORT {
				s.outline = append(s.outline, between(d.Pos(), d.End()))
			}
		}
	}
	return s, nil
}

// plantedFile is a true file, and what the bugs insert into it.
type plantedFile struct {
	source
	variable   string         // holds the name of the bug that is switched on
	insertions map[int]string // by offset
}

func (f *plantedFile) add(name string, buggy source) {
	for _, spec := range buggy.imports {
		if !slices.Contains(f.imports, spec) {
			f.imports = append(f.imports, spec)
			f.insertions[f.packageEnd] += "; import " + spec
		}
	}
	for i, edited := range buggy.functions {
		if edited.body == f.functions[i].body {
			continue
		}
		run := fmt.Sprintf("return func() %s %s()", edited.results, edited.body)
		if edited.results == "" {
			run = fmt.Sprintf("func() %s(); return", edited.body)
		}
		f.insertions[f.functions[i].bodyStart] += fmt.Sprintf("if %s == %q { %s };", f.variable, name, run)
	}
}

func (f *plantedFile) render() []byte {
	insertions := maps.Clone(f.insertions)
	insertions[f.packageEnd] += `; import plantedOS "os"`
	var out []byte
	copied := 0
	for _, offset := range slices.Sorted(maps.Keys(insertions)) {
		// The line directive keeps the true code's line numbers in stack traces.
		line := 1 + bytes.Count(f.text[:offset], []byte("\n"))
		out = fmt.Appendf(out, "%s%s/*line :%d:1*/", f.text[copied:offset], insertions[offset], line)
		copied = offset
	}
	return fmt.Appendf(out, "%s\nvar %s = plantedOS.Getenv(%q)\n", f.text[copied:], f.variable, bugVariable)
}
