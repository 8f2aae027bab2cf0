package a2a

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

const (
	defaultPageSize = 50
	maxPageSize     = memory.MaxRunPage
)

type taskParams struct {
	ID            string `json:"id"`
	HistoryLength *count `json:"historyLength"`
}

func (c *call) readTask() (p taskParams, err error) {
	if err = decode(c.params, &p); err == nil && p.ID == "" {
		err = invalidParams.because(`the parameters need the task's "id"`)
	}
	return p, err
}

func (d *Door) getTask(c *call) (any, error) {
	p, err := c.readTask()
	if err != nil {
		return nil, err
	}
	r, err := d.Engine.Find(c.ctx, c.caller, p.ID)
	if err != nil {
		return nil, err
	}
	return c.dialect.task(r.Snapshot(), p.HistoryLength), nil
}

func (d *Door) cancelTask(c *call) (any, error) {
	p, err := c.readTask()
	if err != nil {
		return nil, err
	}
	run, err := d.Engine.Cancel(c.ctx, c.caller, p.ID)
	if fault.Is(err, fault.Conflict) {
		return nil, taskNotCancelable.because("%s", err)
	} else if err != nil {
		return nil, err
	}
	return c.dialect.task(run, nil), nil
}

func (d *Door) subscribe(c *call) (any, error) {
	p, err := c.readTask()
	if err != nil {
		return nil, err
	}
	r, err := d.Engine.Find(c.ctx, c.caller, p.ID)
	if err != nil {
		return nil, err
	}
	run := r.Snapshot()
	if run.State().Finished() {
		return nil, unsupportedOperation.because("task %s has already ended as %s: get it instead", run.ID, run.State())
	}
	s, err := newStream(c.dialect, r, run, p.HistoryLength)
	s.outlastsWait = true
	return s, err
}

type listParams struct {
	ContextID        string    `json:"contextId"`
	Status           string    `json:"status"`
	PageSize         *count    `json:"pageSize"`
	PageToken        string    `json:"pageToken"`
	HistoryLength    *count    `json:"historyLength"`
	UpdatedSince     time.Time `json:"statusTimestampAfter"`
	IncludeArtifacts flag      `json:"includeArtifacts"`
}

type taskList struct {
	Tasks         []*task `json:"tasks"`
	NextPageToken string  `json:"nextPageToken"`
	PageSize      int     `json:"pageSize"`
	TotalSize     int     `json:"totalSize"`
}

// taskStates are all that the specification has, some of which no run is ever in.
var taskStates = []memory.State{
	"", memory.Submitted, memory.Working, memory.InputRequired, memory.Completed, memory.Failed, memory.Canceled,
	"rejected", "auth-required",
}

func (d *Door) listTasks(c *call) (any, error) {
	p := listParams{PageSize: new(count(defaultPageSize))}
	if err := decode(c.params, &p); err != nil {
		return nil, err
	}
	state := memory.State(plainEnum(statePrefix, p.Status))
	if state == "unspecified" {
		state = ""
	}
	if !slices.Contains(taskStates, state) {
		return nil, invalidParams.because("%.40q is not a task state", p.Status)
	}
	if p.PageSize == nil || *p.PageSize < 1 || *p.PageSize > maxPageSize {
		return nil, invalidParams.because("pageSize must be from 1 to %d", maxPageSize)
	}

	total, cursor, err := readPageToken(p.PageToken)
	if err != nil {
		return nil, err
	}
	filter := engine.Visible(c.caller, memory.Filter{Session: p.ContextID, State: state, UpdatedSince: p.UpdatedSince})
	runs, next, err := d.Engine.Journal.RunPage(c.ctx, filter, cursor, int(*p.PageSize), bool(p.IncludeArtifacts))
	if err != nil {
		return nil, err
	}
	list := taskList{PageSize: int(*p.PageSize), TotalSize: total}
	for _, run := range runs {
		t := c.dialect.task(run, p.HistoryLength)
		if !p.IncludeArtifacts {
			t.Artifacts = nil
		}
		list.Tasks = append(list.Tasks, t)
	}
	if cursor == "" {
		if next != "" { // the page has passed over all that is newer
			list.TotalSize, err = d.Engine.Journal.CountRuns(c.ctx, filter, next)
		}
		list.TotalSize += len(runs)
	}
	if next != "" {
		list.NextPageToken = strconv.Itoa(list.TotalSize) + "." + next
	}
	return list, err
}

// readPageToken parts a token into the total and the journal's cursor. The total is carried along because counting
// again for each page would make reading a list cost the square of its length.
func readPageToken(token string) (total int, cursor string, err error) {
	if token == "" {
		return 0, "", nil
	}
	digits, cursor, _ := strings.Cut(token, ".")
	if total, err = strconv.Atoi(digits); err != nil || total < 0 || cursor == "" {
		return 0, "", invalidParams.because("the pageToken is not one that this server gave out: start again without it")
	}
	return total, cursor, nil
}
