"""The peer that people write by hand: FastAPI routes with pydantic bodies around scikit-learn."""

import os

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import RidgeClassifier

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
model = joblib.load(os.environ["MODEL"]) if "MODEL" in os.environ else None


class Samples(BaseModel):
    samples: list[list[float]]


class Labelled(Samples):
    labels: list[int]


@app.get("/health")
async def health():
    return {}


@app.post("/predict")
async def predict(body: Samples):
    return {"labels": model.predict(np.array(body.samples)).tolist()}


@app.post("/train")
async def train(body: Labelled):
    fitted = RidgeClassifier(alpha=1e-9).fit(np.array(body.samples), np.array(body.labels))
    return {"weights": np.atleast_2d(fitted.coef_).tolist(), "bias": fitted.intercept_.tolist()}
