package admin

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/builder/checks"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/verdict"
	"github.com/cast-runtime/cast/internal/web"
)

// problem is an error as RFC 9457 shapes it.
type problem struct {
	Title   string          `json:"title"`
	Status  int             `json:"status"`
	Detail  string          `json:"detail" doc:"What happened and what to do, for a person."`
	Errors  []cause         `json:"errors,omitzero" doc:"Each thing that is wrong with the input."`
	Choices []skill         `json:"choices,omitzero" doc:"The skills to choose from, when a source has several."`
	Report  *verdict.Report `json:"report,omitzero" doc:"What the checks found, when they stop a release."`
}

// cause is one thing wrong with a request or a definition.
type cause struct {
	File    string `json:"file,omitzero" doc:"The definition's file, unless the request itself is wrong."`
	Line    int    `json:"line,omitzero"`
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

func newProblem(status int, detail string) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

// GetHeaders is for a problem that huma writes.
func (p *problem) GetHeaders() http.Header {
	header := http.Header{}
	web.Advise(header, p.Status)
	return header
}

func (p *problem) write(w http.ResponseWriter) {
	_ = web.WriteJSON(w, p.Status, problemType, p) // a problem always encodes
}

// problem returns what the client may be told of err, and logs what it may not.
func (a *api) problem(ctx context.Context, operation string, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	told := fault.Of(err)
	if told.Cause != nil && ctx.Err() == nil {
		a.log.Error("a request failed", "operation", operation, "error", told.Cause)
	}
	p := newProblem(web.Status(told.Kind), told.Message)
	if invalid, ok := errors.AsType[*agent.Invalid](err); ok {
		p.Errors = causes(invalid.Problems)
	}
	if blocked, ok := errors.AsType[*checks.Blocked](err); ok {
		p.Report = blocked.Report
	}
	if choice, ok := errors.AsType[*agent.SkillChoice](err); ok {
		p.Choices = skills(choice.Skills)
	}
	return p
}

func causes(problems []agent.Problem) (all []cause) {
	for _, p := range problems {
		all = append(all, cause(p))
	}
	return all
}

// rewordValidation gives huma's refusals our shape. It drops the values that they quote, which may be secrets.
func rewordValidation(_ huma.Context, _ string, body any) (any, error) {
	refusal, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	p := newProblem(refusal.Status, refusal.Detail)
	var lines []string
	for _, e := range refusal.Errors[:min(len(refusal.Errors), agent.MaxProblems)] {
		c := cause{Field: e.Location, Message: e.Message, Fix: "see /openapi.json for what this operation takes"}
		if _, name, found := strings.Cut(e.Location, "."); found {
			c.Field = name
		}
		if name, missing := strings.CutPrefix(e.Message, "expected required property "); missing {
			c.Field = strings.TrimPrefix(e.Location+"."+strings.TrimSuffix(name, " to be present"), "body.")
			c.Message, c.Fix = "is missing", "add it"
		}
		p.Errors = append(p.Errors, c)
		lines = append(lines, c.Field+": "+c.Message+"; "+c.Fix)
	}
	if lines != nil {
		p.Detail = strings.Join(lines, "\n")
	}
	return p, nil
}
