"""Loads the shop every hour. Put this file and shop.yaml in the DAGs folder, and intact on the workers' PATH."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    dag_id="shop_to_warehouse",
    schedule="@hourly",
    start_date=datetime(2026, 1, 1, tzinfo=timezone.utc),
    catchup=False,  # one run takes all that has changed
    max_active_runs=1,
    default_args={
        "retries": 2,
        "retry_delay": timedelta(minutes=5),
        "cwd": str(Path(__file__).parent),
        # Airflow's own connections, from whichever backend holds them.
        "env": {
            "AIRFLOW_CONN_SHOP": "{{ conn.shop.get_uri() }}",
            "AIRFLOW_CONN_WAREHOUSE": "{{ conn.warehouse.get_uri() }}",
        },
        "append_env": True,
    },
):
    BashOperator(task_id="load", bash_command="intact run shop.yaml --log-format json")
