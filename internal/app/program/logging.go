package program

import (
	"fmt"
	"io"
	"log/slog"

	"k8s.io/klog/v2"
)

// setUpLogging sends every log line to w. Client-go's lines repeat errors that Swell reports itself, so they show only
// at the debug level.
func setUpLogging(w io.Writer, level slog.Level, asJSON bool) {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if s, ok := a.Value.Any().(fmt.Stringer); ok && a.Value.Kind() == slog.KindAny {
			a.Value = slog.StringValue(s.String())
		}
		return a
	}}
	var handler slog.Handler = slog.NewTextHandler(w, options)
	if asJSON {
		handler = slog.NewJSONHandler(w, options)
	}
	slog.SetDefault(slog.New(handler))
	if level > slog.LevelDebug {
		handler = slog.DiscardHandler
	}
	klog.SetSlogLogger(slog.New(handler))
}
