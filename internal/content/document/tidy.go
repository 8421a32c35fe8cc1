package document

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const indentation = " " + noBreakSpace

var (
	// The parser reads YAML 1.2, but refuses a directive that says so.
	versionDirective = regexp.MustCompile(`^%YAML[ \t]+1\.2`)
	// Text pasted from a web page has no-break spaces in its indentation and after its keys.
	lineStart = regexp.MustCompile(`^[ \x{a0}-]*(\w+:[ \x{a0}]+)?`)
	// blockIndicators matches what may follow the "|" or ">" of a block scalar.
	blockIndicators = regexp.MustCompile(`^[-+1-9]{0,2}`)
)

// tidyYAML mends the layout that the parser would refuse or misread although its meaning is plain. Every line keeps its
// number, and the text of a scalar stays as it is.
func tidyYAML(text []byte) []byte {
	if !bytes.ContainsAny(text, "\t"+noBreakSpace) && !bytes.Contains(text, []byte("%YAML")) {
		return text
	}
	lines := strings.Split(string(text), "\n")
	state := lineScanner{parent: -1}
	pasted := false // the line on which the open scalar starts has been mended
	for i := 0; i < len(lines); i++ {
		written := lines[i]
		if isBlank(written) {
			lines[i] = ""
			continue
		}
		switch {
		case state.quote != 0:
			// No-break spaces are indentation only where ordinary ones alone would leave the line outside the scalar.
			if spaces := leading(written, " "); spaces <= state.parent || pasted && spaces == 0 {
				lines[i] = mendIndent(written, leading(written, indentation))
			}
		case !pasted && continuesPlain(state, written):
		default:
			start := lineStart.FindString(written)
			lines[i] = strings.ReplaceAll(start, noBreakSpace, " ") + written[len(start):]
			if isBlank(lines[i]) {
				lines[i] = ""
				continue
			}
			pasted = lines[i] != written
			if strings.HasPrefix(written, "%") {
				lines[i] = versionDirective.ReplaceAllLiteralString(written, "%YAML 1.1")
			}
		}
		if header := state.scan(lines[i]); header > 0 {
			i += tidyBlock(lines[i:], header, state.parent)
		}
	}
	return []byte(strings.Join(lines, "\n"))
}

// continuesPlain reports whether a line, as it is written, adds text to a scalar without quotes.
func continuesPlain(state lineScanner, line string) bool {
	text, ends := strings.TrimLeft(line, indentation+"\t"), "#"
	if state.brackets > 0 {
		ends = "#,:]}"
	}
	return state.plain && leading(line, " ") > state.parent && text != "" && strings.IndexByte(ends, text[0]) < 0
}

// tidyBlock mends the indentation of a block scalar, whose indicators start at the position header of lines[0].
// It returns the number of lines that follow that one in the block.
func tidyBlock(lines []string, header, parent int) int {
	body := lines[1:]
	// The parser counts a stated indentation from column 0 if the scalar is the whole document.
	origin := max(parent, 0)
	if step, err := strconv.Atoi(strings.Trim(blockIndicators.FindString(lines[0][header:]), "+-")); err == nil {
		return mendBlock(body, origin+step)
	}
	if indent, ok := indentOfTabLine(body, parent); ok {
		return mendBlock(body, indent)
	}
	indent := indentOfText(body, parent)
	length := mendBlock(body, indent)
	// The parser would take the indentation from a first line that has only blanks and a tab, so it is told.
	if step := indent - origin; step >= 1 && step <= 9 && startsWithTab(body[:length]) {
		lines[0] = lines[0][:header] + strconv.Itoa(step) + lines[0][header:]
	}
	return length
}

// indentOfTabLine returns the indentation of a block scalar whose first line of text has only blanks and a tab. It reports
// false if there is no such line, or if the lines after it do not fit that indentation, which shows that it was left by accident.
func indentOfTabLine(body []string, parent int) (indent int, ok bool) {
	for _, line := range body {
		spaces := leading(line, " ")
		switch blank := isBlank(line); {
		case blank && !ok:
			indent = max(indent, spaces)
			ok = spaces > parent && spaces < len(line)
		case !ok:
			return 0, false
		case isDocumentMarker(line):
			return indent, true
		case blank, spaces >= indent, line[spaces] == '#':
		default:
			text := strings.TrimLeft(line, indentation)
			return indent, !isBlank(text) && leading(line, indentation) <= parent
		}
	}
	return indent, ok
}

// indentOfText returns the indentation of a block scalar, going by its first line that is not blank.
func indentOfText(body []string, parent int) int {
	for _, line := range body {
		if isBlank(line) {
			continue
		}
		// No-break spaces are indentation only where ordinary ones alone would leave the line outside the block.
		if spaces := leading(line, " "); spaces > parent {
			return spaces
		}
		return max(leading(line, indentation), parent+1)
	}
	return parent + 1
}

// mendBlock mends the lines of a block scalar, which starts at lines[0], and returns their number.
func mendBlock(lines []string, indent int) int {
	for i, line := range lines {
		switch {
		case isDocumentMarker(line):
			return i
		case leading(line, indentation) >= indent:
			lines[i] = mendIndent(line, indent)
		case strings.Trim(line, " ") == "":
		case strings.Trim(line, indentation+"\t") == "":
			lines[i] = ""
		default:
			return i
		}
	}
	return len(lines)
}

// mendIndent replaces the no-break spaces in the first columns of a line.
func mendIndent(line string, columns int) string {
	return strings.Replace(line, noBreakSpace, " ", strings.Count(string([]rune(line)[:columns]), noBreakSpace))
}

func startsWithTab(lines []string) bool {
	for _, line := range lines {
		if text := strings.TrimLeft(line, " "); text != "" {
			return text[0] == '\t'
		}
	}
	return false
}

func isBlank(line string) bool { return strings.Trim(line, " \t") == "" }

// leading counts the characters at the start of a line that are among the given ones.
func leading(line, characters string) int {
	return utf8.RuneCountInString(line[:len(line)-len(strings.TrimLeft(line, characters))])
}
