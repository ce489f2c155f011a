"""One small file of each text format. All hold the genes g1 to g3 and the samples 01 and b."""

BODY = "g1\t{0}1.5\t2\ng2\t{0}-3\t\ng3\t{0}5\t6\n"
EXPRESSION = {
    "x.csv": "gene,01,b\n" + BODY.format("").replace("\t", ","),
    "old.gct": "#1.2\t\t\n3\t2\t\t\nName\tDescription\t01\tb\n" + BODY.format("about\t"),
    "new.gct": "#1.3\n3\t2\t1\t2\nid\tentrez\t01\tb\ndose/kg\tna\t0.5\t-666\nlot\tna\t007\t12\n"
    + BODY.format("7157\t"),
    "x.res": "Description\tAccession\t01\t\tb\t\n\tchip 1\t\tchip 2\n3\n"
    "about\tg1\t1.5\tP\t2\tA\nabout\tg2\t-3\tA\t\tA\nabout\tg3\t5\tM\t6\tP\n",
    "x.pcl": "YORF\tNAME\tGWEIGHT\t01\tb\nEWEIGHT\t\t\t1\t1\n" + BODY.format("about\t1\t"),
    "x.cdt": "GID\tUID\tNAME\tGWEIGHT\t01\tb\nAID\t\t\t\tARRY1X\tARRY0X\nEWEIGHT\t\t\t\t1\t1\n"
    + BODY.format("about\t1\t").replace("g", "GENE0X\tg"),
    "series_matrix.txt": '!Series_title\t"A 5" study"\n\n!Sample_title\t"one"\t"two"\n'
    '!Sample_characteristics_ch1\t"age: 54"\t"sex: f"\n!Sample_characteristics_ch1\t"sex: m"\t""\n'
    f'!series_matrix_table_begin\n"ID_REF"\t"01"\t"b"\n{BODY.format("")}!series_matrix_table_end\n',
}
SHEETS = {
    "sheet.csv": 'id,age,sex,seen\nb,61.5,"m",2020-03-14\n01,NA,f,2021-01-02\n',
    "classes.cls": "2 2 1\n# ALL AML\n1 0\n",
    "numbers.cls": "#numeric\n#dose\n0.5 2\n",
}
GMT = "cycle\tabout\tg1\tg2\tg1\t\n\nrepair, DNA\t\tg3\n"
