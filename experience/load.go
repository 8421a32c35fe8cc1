package experience

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io/fs"
	"slices"

	"github.com/greenroom/greenroom/internal/content/document"
	"github.com/greenroom/greenroom/internal/text/suggest"
)

// hintBudget limits the names that one load compares in search of near matches, which keeps it linear.
const hintBudget = 500_000

// Load reads and checks a content tree. It returns the whole content, or an [*Error] with every error that it found.
//
// With a nil vocabulary, the names of components, commands and actions other than the stock ones pass unchecked.
func Load(fsys fs.FS, vocabulary *Vocabulary) (*Content, error) {
	content, problems := load(fsys, vocabulary)
	if slices.ContainsFunc(problems, isError) {
		return nil, &Error{Problems: slices.DeleteFunc(problems, func(p Problem) bool { return !isError(p) })}
	}
	content.warnings = problems
	return content, nil
}

// Check does what [Load] does, and reports the warnings together with the errors.
func Check(fsys fs.FS, vocabulary *Vocabulary) Report {
	content, problems := load(fsys, vocabulary)
	named := slices.DeleteFunc(content.Features(), func(f *Feature) bool { return f.Name == "" })
	return Report{Features: named, Problems: problems}
}

// loader holds the state of one load, which has three steps: find the definitions in the files, declare their names,
// and read their bodies, by which time every reference can be resolved.
type loader struct {
	fsys    fs.FS
	goNames *goNames // nil without a vocabulary
	content *Content

	// file is the one that problems are reported in.
	file     string
	problems []Problem

	entries     []*entry
	descriptors []descriptor
	folders     map[string]*folder
	bytesRead   int
	pastLimit   bool
	compared    int
	version     hash.Hash

	defaults        map[kind]*entry
	links           map[*Feature][]link
	contextDigests  map[*InputContext]string
	inputActions    table[struct{}]
	mappingNames    table[struct{}]
	unmappedActions table[struct{}]
}

func load(fsys fs.FS, vocabulary *Vocabulary) (*Content, []Problem) {
	l := &loader{
		fsys: fsys, goNames: indexVocabulary(vocabulary), content: &Content{}, file: ".", version: sha256.New(),
		folders: map[string]*folder{}, defaults: map[kind]*entry{},
		links: map[*Feature][]link{}, contextDigests: map[*InputContext]string{},
	}
	if fsys == nil {
		l.errorf(0, "there is no content tree: the file system is nil")
		return l.content, l.problems
	}
	l.walk(".", ownFolder)
	l.collectDescriptors()
	if len(l.entries) == 0 && !slices.ContainsFunc(l.problems, isError) {
		l.file = "."
		l.warnf(0, "the tree holds no definitions; they go in .yaml, .yml, .json and .uplugin files outside %s/", assetsDir)
	}
	if !l.pastLimit {
		l.define()
		l.linkFeatures()
	}
	l.content.version = hex.EncodeToString(l.version.Sum(nil)[:6])
	slices.SortFunc(l.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	// An aliased value is read once for each use.
	return l.content, slices.Compact(l.problems)
}

func (l *loader) errorf(line int, format string, args ...any) {
	l.problems = append(l.problems, Problem{SeverityError, l.file, line, fmt.Sprintf(format, args...)})
}

func (l *loader) warnf(line int, format string, args ...any) {
	l.problems = append(l.problems, Problem{SeverityWarning, l.file, line, fmt.Sprintf(format, args...)})
}

func (l *loader) report(faults []document.Fault) {
	for _, fault := range faults {
		l.errorf(fault.Line, "%s", fault.Message)
	}
}

func (l *loader) hint(name string, known []string) string {
	if l.compared+len(known) > hintBudget {
		return ""
	}
	l.compared += len(known)
	return suggest.Hint(name, known)
}

// addToVersion adds facts to the content's version.
func (l *loader) addToVersion(facts ...string) {
	for _, fact := range facts {
		l.version.Write(append([]byte(fact), 0))
	}
}
