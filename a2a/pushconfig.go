package a2a

import (
	"cmp"
	"slices"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// pushConfig says where to report a task. It has the fields of both dialects.
type pushConfig struct {
	TaskID string    `json:"taskId,omitzero"`
	ID     string    `json:"id"`
	URL    string    `json:"url"`
	Token  string    `json:"token,omitzero"`
	Auth   *pushAuth `json:"authentication,omitzero"`
}

type pushAuth struct {
	Scheme      string   `json:"scheme,omitzero"`
	Schemes     []string `json:"schemes,omitzero"`
	Credentials string   `json:"credentials,omitzero"`
}

func (a *pushAuth) scheme() string {
	if len(a.Schemes) > 0 {
		return a.Schemes[0]
	}
	return cmp.Or(a.Scheme, "Bearer")
}

// pushParams are the parameters of all four operations. 1.0 gives the config flat, and 0.3 nests it.
type pushParams struct {
	pushConfig
	Nested   *pushConfig `json:"pushNotificationConfig"`
	ConfigID string      `json:"pushNotificationConfigId"`
}

// readPush returns the task that the parameters name, and the config or its id.
func (d *Door) readPush(c *call) (*engine.Run, *pushConfig, error) {
	var p pushParams
	if err := decode(c.params, &p); err != nil {
		return nil, nil, err
	}
	task, config := p.TaskID, &p.pushConfig
	if c.dialect == v0 {
		task, config = cmp.Or(p.TaskID, p.ID), cmp.Or(p.Nested, &pushConfig{ID: p.ConfigID})
	}
	if task == "" {
		return nil, nil, invalidParams.because("the parameters need the task's id")
	}
	r, err := d.Engine.FindOwn(c.ctx, c.caller, task)
	return r, config, err
}

// checkPush is for a config that comes with a message. An approver may answer another's task, but not say where
// that is reported.
func (d *Door) checkPush(c *call, config *pushConfig, task string) error {
	if task != "" {
		if _, err := d.Engine.FindOwn(c.ctx, c.caller, task); err != nil {
			return err
		}
	}
	return d.Pusher.check(config)
}

// pushConfig spells a config for its owner. The credentials are never given back.
func (d dialect) pushConfig(task string, config pushConfig) any {
	if config.Auth != nil {
		scheme := config.Auth.scheme()
		if config.Auth = (&pushAuth{Scheme: scheme}); d == v0 {
			config.Auth = &pushAuth{Schemes: []string{scheme}}
		}
	}
	if config.TaskID = task; d == v1 {
		return config
	}
	config.TaskID = ""
	return object{"taskId": task, "pushNotificationConfig": config}
}

func (d *Door) setPush(c *call) (any, error) {
	r, config, err := d.readPush(c)
	if err != nil {
		return nil, err
	}
	if err := d.Pusher.check(config); err != nil {
		return nil, err
	}
	if err := d.Pusher.add(r, c.dialect, config); err != nil {
		return nil, err
	}
	return c.dialect.pushConfig(r.ID, *config), nil
}

func (d *Door) getPush(c *call) (any, error) {
	r, wanted, err := d.readPush(c)
	if err != nil {
		return nil, err
	}
	targets, err := d.Pusher.targets(c.ctx, r.ID)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(targets, func(t target) bool { return wanted.ID == "" || t.Config.ID == wanted.ID })
	if at < 0 {
		return nil, taskNotFound.because("task %s has no push notification config %q", r.ID, wanted.ID)
	}
	return c.dialect.pushConfig(r.ID, targets[at].Config), nil
}

func (d *Door) listPush(c *call) (any, error) {
	r, _, err := d.readPush(c)
	if err != nil {
		return nil, err
	}
	targets, err := d.Pusher.targets(c.ctx, r.ID)
	configs := []any{}
	for _, t := range targets {
		configs = append(configs, c.dialect.pushConfig(r.ID, t.Config))
	}
	if c.dialect == v0 {
		return configs, err
	}
	return object{"configs": configs}, err
}

func (d *Door) deletePush(c *call) (any, error) {
	r, config, err := d.readPush(c)
	if err != nil {
		return nil, err
	}
	if config.ID == "" {
		return nil, invalidParams.because("the parameters need the config's id")
	}
	result := jsonx.Raw("{}")
	if c.dialect == v0 {
		result = jsonx.Raw("null")
	}
	return result, d.Pusher.remove(r.ID, config.ID)
}
