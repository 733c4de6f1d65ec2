package httpapi

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/query"
)

// Format is the version of the documents.
const Format = 1

// The kinds of the documents that any route may send.
const (
	kindError = "Error"
	// A stream may have notes between its items. Its last document is an End or an Error.
	kindNote = "Note"
	kindEnd  = "End"
)

const jsonType, streamType, zipType = "application/json", "application/x-ndjson", "application/zip"

// A document is a value of a struct type, with what every answer has.
type document[T any] struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
	Value  T      `json:",embed"` //nolint:staticcheck // The option is json v2's.
	Meta   Meta   `json:"meta,omitzero"`
}

// Meta is what an answer says about itself.
type Meta struct {
	// Now is the time that ages count up to.
	Now time.Time `json:"now,omitzero"`
	// Incomplete says which partitions are missing from the answer.
	Incomplete string `json:"incomplete,omitzero"`
	// Notes are sentences for the user, such as that the log was trimmed.
	Notes    []string    `json:"notes,omitempty"`
	Pause    query.Pause `json:"pause,omitzero"`
	LogStart string      `json:"logStart,omitzero"`
	// Counts end a replay.
	Counts *query.ReplayCounts `json:"counts,omitzero"`
}

// An aside points to the fields of an answer that its own JSON leaves out. Any may be nil.
type aside struct {
	now        *time.Time
	incomplete *error
	pause      *query.Pause
	logStart   *string
}

func (a aside) into(m *Meta) {
	if a.now != nil {
		m.Now = a.now.UTC()
	}
	if a.incomplete != nil && *a.incomplete != nil {
		m.Incomplete = (*a.incomplete).Error()
	}
	if a.pause != nil {
		m.Pause = *a.pause
	}
	if a.logStart != nil {
		m.LogStart = *a.logStart
	}
}

func (a aside) from(m Meta) {
	if a.now != nil {
		*a.now = m.Now
	}
	if a.incomplete != nil && m.Incomplete != "" {
		*a.incomplete = errors.New(m.Incomplete)
	}
	if a.pause != nil {
		*a.pause = m.Pause
	}
	if a.logStart != nil {
		*a.logStart = m.LogStart
	}
}

// lenient lets users' text through, whatever its bytes.
var lenient = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// The classes of errors that only a server has. See query.Classify for the others.
var (
	ErrUnauthenticated = errors.New("unauthenticated")
	ErrTooManyRequests = errors.New("too many requests")
	ErrTooLarge        = errors.New("the request is too large")
	ErrNoRoute         = errors.New("no such route")
)

var codes = map[error]int{
	ErrUnauthenticated: http.StatusUnauthorized, query.ErrForbidden: http.StatusForbidden,
	ErrNoRoute: http.StatusNotFound, ErrTooLarge: http.StatusRequestEntityTooLarge,
	query.ErrTooCostly: http.StatusUnprocessableEntity, ErrTooManyRequests: http.StatusTooManyRequests,
	query.ErrUnavailable: http.StatusServiceUnavailable,
}

// StatusOf returns the HTTP status of an error.
func StatusOf(err error) int {
	for _, class := range []error{ErrUnauthenticated, ErrTooManyRequests, ErrTooLarge, ErrNoRoute} {
		if errors.Is(err, class) {
			return codes[class]
		}
	}
	return cmp.Or(codes[query.Classify(err)], http.StatusBadRequest)
}

// A Failure is the document of an error.
type Failure struct {
	// Code is the HTTP status. In a stream, the status that the error would have had at the start.
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func failureOf(err error) document[Failure] {
	return document[Failure]{Format: Format, Kind: kindError, Value: Failure{StatusOf(err), err.Error()}}
}

// err undoes failureOf.
func (f Failure) err() error {
	for class, code := range codes {
		if code == f.Code {
			return &query.Error{Class: class, Cause: errors.New(f.Message)}
		}
	}
	return errors.New(f.Message)
}

// WriteError answers a request with an error.
func WriteError(w http.ResponseWriter, err error) {
	failure := failureOf(err)
	switch failure.Value.Code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(failure.Value.Code)
	_ = write(w, failure) // The caller has gone.
}

// write adds a line's end.
func write[T any](w io.Writer, d document[T]) error {
	text, err := json.Marshal(d, lenient)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}
