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
	versionDirective = regexp.MustCompile(`(?m)^%YAML[ \t]+1\.2`)
	// Text pasted from a web page has no-break spaces in its indentation and after its keys.
	lineStart = regexp.MustCompile(`^[ \x{a0}-]*(\w+:[ \x{a0}]+)?`)
	// blockHeader matches a line that starts a block scalar. Its groups are the indentation with any dashes, the key,
	// and the indicators after "|" or ">".
	blockHeader = regexp.MustCompile(`^( *(?:- +)*)((?:"[^"]*"|'[^']*'|[^\s#](?:[^#]|\S#)*?) *:[ \t]+)?(?:[&!]\S* +)*[|>]([-+1-9]{0,2})(?:[ \t]+#.*|[ \t]*)$`)
)

// tidyYAML mends the layout that the parser would refuse although its meaning is plain. Every line keeps its number,
// and the text of a block scalar stays as it is.
func tidyYAML(text []byte) []byte {
	if bytes.Contains(text, []byte("%YAML")) {
		text = versionDirective.ReplaceAllLiteral(text, []byte("%YAML 1.1"))
	}
	if !bytes.ContainsAny(text, "\t"+noBreakSpace) {
		return text
	}
	lines := strings.Split(string(text), "\n")
	parent := 0 // the column of the last key or dash
	for i := 0; i < len(lines); i++ {
		start := lineStart.FindString(lines[i])
		lines[i] = strings.ReplaceAll(start, noBreakSpace, " ") + lines[i][len(start):]
		if isBlank(lines[i]) {
			lines[i] = ""
			continue
		}
		var header []int
		if strings.ContainsAny(lines[i], "|>") {
			header = blockHeader.FindStringSubmatchIndex(lines[i])
		}
		if header == nil {
			parent = len(lines[i]) - len(strings.TrimLeft(lines[i], " -"))
			continue
		}
		prefix, hasKey := lines[i][:header[3]], header[4] >= 0
		if hasKey {
			parent = len(prefix)
		} else if dash := strings.LastIndexByte(prefix, '-'); dash >= 0 {
			parent = dash
		}
		body := lines[i+1:]
		indent, stated := blockIndent(lines[i][header[6]:header[7]], body, parent)
		length := tidyBlock(body, indent)
		// The parser cannot work out the indentation of a block whose text starts with a tab, so it is told.
		if step := indent - parent; !stated && step <= 9 && startsWithTab(body[:length]) {
			lines[i] = lines[i][:header[6]] + strconv.Itoa(step) + lines[i][header[6]:]
		}
		i += length
	}
	return []byte(strings.Join(lines, "\n"))
}

// blockIndent returns the column at which a block scalar's text starts, and whether its header states it.
func blockIndent(indicators string, body []string, parent int) (indent int, stated bool) {
	if step, err := strconv.Atoi(strings.Trim(indicators, "+-")); err == nil {
		return parent + step, true
	}
	for _, line := range body {
		if isBlank(line) {
			continue
		}
		// No-break spaces are indentation only where ordinary ones alone would leave the line outside the block.
		if spaces := leading(line, " "); spaces > parent {
			return spaces, false
		}
		return max(leading(line, indentation), parent+1), false
	}
	return parent + 1, false
}

// tidyBlock mends the indentation of a block scalar, which starts at lines[0], and returns its number of lines.
func tidyBlock(lines []string, indent int) int {
	for i, line := range lines {
		switch {
		case leading(line, indentation) >= indent:
			lines[i] = strings.Replace(line, noBreakSpace, " ", strings.Count(string([]rune(line)[:indent]), noBreakSpace))
		case strings.Trim(line, indentation+"\t") == "":
			lines[i] = ""
		default:
			return i
		}
	}
	return len(lines)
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
