package admin

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"path"
	"time"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

func (d *Door) registerRuns(a *api) {
	route(a, access.Read, "GET /admin/runs", "listRuns", "List runs, the latest changed first", d.listRuns)
	route(a, access.Read, "GET /admin/runs/{id}", "getRun", "Read a run with its timeline and files", d.getRun)
	route(a, access.Read, "GET /admin/runs/{id}/files/{hash}", "getRunFile", "Download a file of a run", d.getRunFile, produces(rawType))
}

// Run is a run as a list shows it.
type Run struct {
	ID        string       `json:"id" doc:"The id of its A2A task."`
	Session   string       `json:"session"`
	Turn      int          `json:"turn" doc:"It is 0 for a child run."`
	Owner     string       `json:"owner"`
	State     memory.State `json:"state" enum:"submitted,working,input-required,completed,failed,canceled"`
	Revision  string       `json:"revision" doc:"The revision that answered it. An imported run has none."`
	Usage     usage        `json:"usage"`
	CreatedAt time.Time    `json:"created_at"`
	UpdatedAt time.Time    `json:"updated_at"`
}

type usage struct {
	InputTokens  int64    `json:"input_tokens"`
	OutputTokens int64    `json:"output_tokens"`
	Cost         *float64 `json:"cost" doc:"In US dollars, or null if the price of any model call is unknown."`
}

func showUsage(u chat.Usage) usage {
	shown := usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens}
	if !u.Unpriced {
		shown.Cost = &u.Cost
	}
	return shown
}

func showRun(s memory.Summary) Run {
	return Run{s.ID, s.Session, s.Turn, s.Owner, s.State, s.Revision, showUsage(s.Usage), s.CreatedAt, s.UpdatedAt}
}

func (d *Door) listRuns(ctx context.Context, in *struct {
	Paging
	Session string    `query:"session"`
	Owner   string    `query:"owner"`
	State   string    `query:"state" enum:"submitted,working,input-required,completed,failed,canceled"`
	Since   time.Time `query:"since" doc:"Only runs that have changed since then."`
},
) (*answer[page[Run]], error) {
	if err := checkOwner(ctx, in.Owner); err != nil {
		return nil, err
	}
	filter := memory.Filter{Owner: in.Owner, Session: in.Session, State: memory.State(in.State), UpdatedSince: in.Since}
	found, next, err := d.Engine.Journal.Runs(ctx, engine.Visible(access.From(ctx), filter), in.Cursor, in.Limit)
	items := make([]Run, len(found))
	for i, summary := range found {
		items[i] = showRun(summary)
	}
	return list(items, next, err)
}

type runDetail struct {
	Run
	Input    string     `json:"input"`
	Answer   string     `json:"answer"`
	Reason   string     `json:"reason,omitzero" doc:"Why it failed, was canceled or was cut short."`
	WorkedMS float64    `json:"worked_ms" doc:"Leaves out time in the queue, waiting for approval, or with the server down."`
	Timeline []runStep  `json:"timeline"`
	Parent   string     `json:"parent,omitzero" doc:"The run that started it, if it is a sub-agent or a branch."`
	Children []runChild `json:"children,omitzero" doc:"The runs that it started, which no list shows. Its usage includes theirs."`
	Files    []runFile  `json:"files"`
	LeftOut  []string   `json:"left_out,omitzero" doc:"Files that it made and that were not kept, each with the reason."`
}

type runChild struct {
	ID     string `json:"id"`
	Agent  string `json:"agent,omitzero"`
	Branch int    `json:"branch,omitzero"`
}

type runFile struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
	Made      bool   `json:"made" doc:"The run made or changed it. The others were uploaded, or shown to the model."`
	URL       string `json:"url" doc:"The path to download it from."`
}

func (d *Door) getRun(ctx context.Context, in *byID) (*answer[runDetail], error) {
	r, err := d.Engine.FindOutline(ctx, access.From(ctx), in.ID)
	if err != nil {
		return nil, err
	}
	run := r.Snapshot()
	detail := runDetail{
		Run: showRun(run.Summary()), Input: run.Request().Message.Text, Answer: run.Answer(),
		WorkedMS: milliseconds(run.Worked()), Timeline: timeline(run),
	}
	if end := run.Last(); end.Kind == memory.Ended {
		detail.Reason, detail.LeftOut = end.Reason, end.LeftOut
	}
	if parent := run.Parent(); parent != nil {
		detail.Parent = parent.Run
	}
	for _, child := range run.Children() {
		detail.Children = append(detail.Children, runChild{child.Run, child.Agent, child.Branch})
	}
	files, listed := run.Files(), map[runFile]bool{}
	for i, file := range files {
		shown := runFile{
			Name: file.Name, MediaType: file.MediaType, Size: file.Size, Made: i >= len(files)-len(run.Last().Files),
			URL: "/admin/runs/" + url.PathEscape(run.ID) + "/files/" + file.Hash,
		}
		if !listed[shown] { // an uploaded image is also shown to the model
			listed[shown], detail.Files = true, append(detail.Files, shown)
		}
	}
	return reply(detail, nil)
}

func (d *Door) getRunFile(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Hash string `path:"hash" doc:"The SHA-256 of its bytes."`
},
) (*download, error) {
	r, err := d.Engine.FindOutline(ctx, access.From(ctx), in.ID)
	if err != nil {
		return nil, err
	}
	for _, file := range r.Snapshot().Files() {
		if file.Hash == in.Hash {
			data, err := d.Engine.Journal.FileData(ctx, r.ID, *file)
			return d.file(rawType, path.Base(cmp.Or(file.Name, "file")), func(w io.Writer) error {
				_, err := w.Write(data)
				return err
			}), err
		}
	}
	return nil, fault.New(fault.NotFound, "the run has no such file: GET /admin/runs/%s lists them", r.ID)
}
