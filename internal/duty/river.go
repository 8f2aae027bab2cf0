package duty

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/trouble"
)

const (
	poolSize   = 3
	maxWorkers = 1000
	// jobTimeout allows for a pass that asks a model.
	jobTimeout = 10 * time.Minute
	// shortestPeriod keeps a periodic duty from filling River's table.
	shortestPeriod = time.Second
	addAgainAfter  = 250 * time.Millisecond
)

// job is an attempt at a queue's key or, with no key, a pass of a periodic duty.
type job struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

func (job) Kind() string { return "duty" }

// InsertOpts allow one unfinished job with the same name and key.
func (job) InsertOpts() river.InsertOpts {
	return river.InsertOpts{MaxAttempts: math.MaxInt16, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}}
}

// jobs is this replica's client of River, and its one worker.
type jobs struct {
	river.WorkerDefaults[job]
	db     *db.DB
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
	// queued does not change once the client has started.
	queued map[string]Work
	// periodic maps a duty's name to a function that makes one pass.
	periodic sync.Map
	// stopReclaiming is set while the client runs.
	stopReclaiming func()
}

func openJobs(ctx context.Context, database *db.DB, log *slog.Logger) (_ *jobs, err error) {
	j := &jobs{db: database, queued: map[string]Work{}}
	config := database.PoolConfig()
	config.MinConns, config.MaxConns = 0, poolSize
	if j.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	log = trouble.Only(log, func() bool { return database.Ready() != nil }) // an outage has been logged once for all
	workers := river.NewWorkers()
	river.AddWorker(workers, j)
	if err = j.migrate(ctx, log); err == nil {
		j.client, err = river.NewClient(riverpgxv5.New(j.pool), &river.Config{
			ID: strconv.FormatInt(database.Replica(), 10), Logger: log, Workers: workers,
			Queues:     map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: maxWorkers}},
			JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout + time.Minute, CompletedJobRetentionPeriod: time.Minute,
		})
	}
	if err != nil {
		j.pool.Close()
		return nil, fmt.Errorf("prepare the queue of jobs: %w", db.Explain(err))
	}
	return j, nil
}

func (j *jobs) migrate(ctx context.Context, log *slog.Logger) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(j.pool), &rivermigrate.Config{Logger: log})
	if err != nil {
		return err
	}
	lease, err := j.db.Lock(ctx, "River's migrations")
	if err != nil {
		return err
	}
	defer lease.Release()
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func (j *jobs) start() error {
	if err := j.client.Start(context.Background()); err != nil {
		return fmt.Errorf("start the queue of jobs: %w", db.Explain(err))
	}
	j.stopReclaiming = j.db.Watch(db.Departures, j.reclaim)
	return nil
}

// reclaim frees the jobs of replicas that have gone. River cannot tell that, and would wait for their timeout.
func (j *jobs) reclaim(ctx context.Context) error {
	if !j.db.Steady() {
		return fault.New(fault.Unavailable, "the other replicas may be about to come back")
	}
	_, err := j.pool.Exec(ctx, `UPDATE river_job SET state = 'available'
		WHERE state = 'running' AND attempted_by[cardinality(attempted_by)] NOT IN (SELECT replica::text FROM live_replicas)`)
	return db.Explain(err)
}

// add reports whether an attempt at the job is yet to begin. One that is running may have looked too early.
func (j *jobs) add(ctx context.Context, args job) bool {
	added, err := j.client.Insert(ctx, args, nil)
	return err == nil && added.Job.State != rivertype.JobStateRunning
}

// repeat has River's leader call for a duty's passes, and takes on a share of them, until ctx ends.
func (j *jobs) repeat(ctx context.Context, d Duty) {
	j.periodic.Store(d.Name, func(pass context.Context) {
		pass, cancel := context.WithCancel(pass)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		hold(pass, j.db, d)
	})
	defer j.periodic.Delete(d.Name)
	defer j.client.PeriodicJobs().Remove(j.client.PeriodicJobs().Add(river.NewPeriodicJob(
		river.PeriodicInterval(max(d.Every, shortestPeriod)),
		func() (river.JobArgs, *river.InsertOpts) { return job{Name: d.Name}, nil },
		&river.PeriodicJobOpts{RunOnStart: true},
	)))
	<-ctx.Done()
}

// Work lets a pass go by if its duty is not wanted here.
func (j *jobs) Work(ctx context.Context, given *river.Job[job]) error {
	if work, found := j.queued[given.Args.Name]; found {
		return work.Try(ctx, given.Args.Key, given.Attempt)
	}
	if pass, found := j.periodic.Load(given.Args.Name); found {
		pass.(func(context.Context))(ctx)
	}
	return nil
}

// NextRetry leaves a pass, which fails only by a panic, to River's own policy.
func (j *jobs) NextRetry(failed *river.Job[job]) (at time.Time) {
	if work, found := j.queued[failed.Args.Name]; found {
		at = time.Now().Add(work.Wait(failed.Attempt))
	}
	return at
}

func (j *jobs) close(ctx context.Context) {
	if j.stopReclaiming != nil {
		j.stopReclaiming()
		j.stopReclaiming = nil
		j.stop(ctx)
	}
	j.pool.Close()
}

// stop does not wait after a restore, when River would go on trying to resign in a database that it cannot reach.
func (j *jobs) stop(ctx context.Context) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if j.client.Stop(ctx) != nil {
			last, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_ = j.client.StopAndCancel(last) // the other replicas reclaim what is left
		}
	}()
	select {
	case <-stopped:
	case <-j.db.Replaced():
	}
}
