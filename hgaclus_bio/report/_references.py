"""The works that a Methods section can cite, by the way that it cites them."""

from ._blocks import Escaped, escape, say

REFERENCES = {
    "Anders and Huber 2010": "Differential expression analysis for sequence count data. Genome Biology 11:R106",
    "Ashburner et al. 2000": "Gene Ontology: tool for the unification of biology. Nature Genetics 25:25-29",
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate: a practical and powerful approach to"
    " multiple testing. Journal of the Royal Statistical Society B 57:289-300",
    "Caliński and Harabasz 1974": "A dendrite method for cluster analysis. Communications in Statistics 3:1-27",
    "Cox 1972": "Regression models and life-tables. Journal of the Royal Statistical Society B 34:187-220",
    "Efron 1977": "The efficiency of Cox's likelihood function for censored data. Journal of the American Statistical"
    " Association 72:557-565",
    "Grambsch and Therneau 1994": "Proportional hazards tests and diagnostics based on weighted residuals. Biometrika"
    " 81:515-526",
    "Hennig 2007": (
        "Cluster-wise assessment of cluster stability. Computational Statistics and Data Analysis 52:258-271"
    ),
    "Hotelling 1931": "The generalization of Student's ratio. Annals of Mathematical Statistics 2:360-378",
    "Hubert and Arabie 1985": "Comparing partitions. Journal of Classification 2:193-218",
    "Kaplan and Meier 1958": "Nonparametric estimation from incomplete observations. Journal of the American"
    " Statistical Association 53:457-481",
    "Kapp and Tibshirani 2007": "Are clusters found in one dataset present in another dataset? Biostatistics 8:9-31",
    "Kruskal and Wallis 1952": "Use of ranks in one-criterion variance analysis. Journal of the American Statistical"
    " Association 47:583-621",
    "Lange et al. 2004": "Stability-based validation of clustering solutions. Neural Computation 16:1299-1323",
    "Liberzon et al. 2015": "The Molecular Signatures Database hallmark gene set collection. Cell Systems 1:417-425",
    "Mantel 1966": "Evaluation of survival data and two new rank order statistics arising in its consideration. Cancer"
    " Chemotherapy Reports 50:163-170",
    "Meinshausen 2008": "Hierarchical testing of variable importance. Biometrika 95:265-278",
    "Monti et al. 2003": "Consensus clustering: a resampling-based method for class discovery and visualization of gene"
    " expression microarray data. Machine Learning 52:91-118",
    "Pan et al. 2003": "Genetic algorithms applied to multi-class clustering for gene expression data. Genomics,"
    " Proteomics and Bioinformatics 1:279-287",
    "Rousseeuw 1987": (
        "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis. Journal of "
        "Computational and Applied Mathematics 20:53-65"
    ),
    "Şenbabaoğlu et al. 2014": "Critical limitations of consensus clustering in class discovery. Scientific Reports"
    " 4:6207",
    "Tibshirani et al. 2001": "Estimating the number of clusters in a data set via the gap statistic. Journal of the"
    " Royal Statistical Society B 63:411-423",
    "Troyanskaya et al. 2001": "Missing value estimation methods for DNA microarrays. Bioinformatics 17:520-525",
    "Wilcoxon 1945": "Individual comparisons by ranking methods. Biometrics Bulletin 1:80-83",
}


def methods_section(paragraphs: dict[str, list[str]]) -> None:
    """Each paragraph's sentences under its name, and then the works that they cite."""
    texts = {
        name: text for name, sentences in paragraphs.items() if (text := " ".join(filter(None, sentences)))
    }
    say("## Methods")
    for name, text in texts.items():
        say("**{name}.** {text}", name=name, text=text)
    cited = [
        f"- {escape(key[:-5])} ({key[-4:]}). {escape(work)}."
        for key, work in REFERENCES.items()
        if any(key in text for text in texts.values())
    ]
    say("### References\n\n{cited}", cited=Escaped("\n".join(cited)))
