package pages

import (
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
)

// symbols tell the levels apart without colour.
var symbols = map[health.Level]string{
	health.Unhealthy: "✕", health.Stuck: "!", health.Held: "‖", health.Drifting: "≠", health.Unknown: "?",
	health.Progressing: "↻", health.Healthy: "✓", "": "–",
}

var functions = template.FuncMap{
	"assets": assetsPath,
	"symbol": func(level health.Level) string { return symbols[level] },
	"level":  func(word string) health.Level { return health.Level(word) },
	"date":   func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"clock":  func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"count":  func(n int) string { return humanize(int64(n)) },
	"total":  func(n uint64) string { return humanize(int64(n)) },
	"mib":    func(bytes uint64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) },
	"join":   func(words []string) string { return strings.Join(words, ", ") },
	// prose splits a sentence at its backticks. Every second part is a command.
	"prose":       func(text string) []string { return strings.Split(text, "`") },
	"words":       func(text string) []string { return strings.Split(text, " ") },
	"odd":         func(i int) bool { return i%2 == 1 },
	"sentence":    sentence,
	"stageLevel":  stageLevel,
	"memberLevel": func(m api.RolloutMember) health.Level { return memberLevels[m.Phase] },
	"changeClass": changeClass,
}

var english = message.NewPrinter(language.English)

func humanize(n int64) string { return english.Sprint(n) }

// sentence gives a message a full stop, and a capital unless it may begin with a name.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	const openers = "a an in it its no not nothing partition paste someone that the there this too you"
	if slices.Contains(strings.Fields(openers), first) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}

// A rollout's stages and members borrow the levels' colours and symbols.
var (
	stageLevels = map[api.StagePhase]health.Level{
		api.StageAwaitingApproval: health.Held, api.StageUpdating: health.Progressing,
		api.StageSoaking: health.Progressing, api.StagePassed: health.Healthy,
	}
	memberLevels = map[api.MemberPhase]health.Level{
		api.MemberUpdating: health.Progressing, api.MemberHealthy: health.Healthy,
		api.MemberUnhealthy: health.Unhealthy, api.MemberFailed: health.Unhealthy,
		api.MemberUnreachable: health.Unknown, api.MemberPassedOver: health.Unknown,
	}
)

func stageLevel(s api.StageStatus) health.Level {
	if slices.ContainsFunc(s.Members, func(m api.RolloutMember) bool { return m.Phase == api.MemberFailed }) {
		return health.Unhealthy
	}
	return stageLevels[s.Phase]
}

// changeClass says by its first sign whether a line of a difference adds, removes or changes.
func changeClass(line string) string {
	for sign, class := range map[string]string{"+": "added", "-": "removed", "~": "changed"} {
		if strings.HasPrefix(strings.TrimPrefix(line, "    "), sign) {
			return class
		}
	}
	return ""
}
